executable(
  'simulate-room',
  'simulate-room.c',
  dependencies: [glib_dep, math_dep],
  build_by_default: false,
)
