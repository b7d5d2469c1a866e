troupe_library(failover FOLDERS . LINKS troupe_protocol)
