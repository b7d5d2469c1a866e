/* A processor with weak ordering, such as an ARMv8. All cores see a store at the same time, but a core may
 * carry out two of its accesses to different words in either order, unless the code orders them.
 *
 * Each ordering that the code relies on has a number. With -DWITHOUT=NUMBER it is left out, and the model
 * must then fail. */
#ifndef WITHOUT
#define WITHOUT 0
#endif

#define ordered_by(number, first, second) \
  if                                      \
  :: first; second                        \
  :: WITHOUT == number -> second; first   \
  fi
