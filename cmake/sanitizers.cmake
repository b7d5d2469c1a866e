# Builds everything with sanitizers. CMakePresets.json has the combinations that are tested.

set(TROUPE_SANITIZE "" CACHE STRING "Sanitizers, as -fsanitize= names them")
if(TROUPE_SANITIZE)
  add_compile_options(-fsanitize=${TROUPE_SANITIZE} -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${TROUPE_SANITIZE})
  # An index past the size of a span or a vector may well stay inside its block of memory.
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
endif()
