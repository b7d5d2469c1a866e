# CPack reads this for each package. The Debian one has a folder of its own, since other MPIs own the names
# of the commands in /usr/bin.
if(CPACK_GENERATOR STREQUAL "DEB")
  set(CPACK_PACKAGING_INSTALL_PREFIX /opt/troupe)
endif()
