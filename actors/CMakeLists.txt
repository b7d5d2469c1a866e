troupe_library(detector FOLDERS detector LINKS troupe_runtime)
troupe_library(spawner FOLDERS spawner LINKS troupe_runtime troupe_auth)
troupe_library(supervision FOLDERS supervisor/agreement supervisor/relay
               LINKS troupe_spawner troupe_detector troupe_inspection troupe_failover)
troupe_library(node_supervisor FOLDERS supervisor/node LINKS troupe_supervision troupe_images)
troupe_library(supervisor FOLDERS supervisor/job LINKS troupe_node_supervisor)
optimize_for_size(troupe_spawner troupe_node_supervisor troupe_supervisor)
troupe_library(rank FOLDERS rank LINKS troupe_protocol troupe_shm troupe_ucx troupe_image_threads)
troupe_library(collective FOLDERS collective LINKS troupe_rank)
