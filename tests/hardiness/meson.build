hardiness_deps = [effcode_internal_dep, support_dep, draw_dep]
hardiness_args = [
  '-DSOURCE_PATH="@0@"'.format(meson.project_source_root()),
  '-DCOMMAND_PATH="@0@"'.format(effcode_command.full_path()),
]
specimens = static_library(
  'specimens',
  'specimens.c',
  c_args: hardiness_args,
  dependencies: hardiness_deps,
)

foreach name : ['fixtures', 'limits', 'models']
  test(
    'hardiness/' + name,
    executable(
      'test-hardiness-' + name,
      'test-' + name + '.c',
      c_args: hardiness_args,
      link_with: specimens,
      dependencies: hardiness_deps,
    ),
    depends: effcode_command,
    env: font_environment,
    protocol: 'tap',
    suite: 'hardiness',
    timeout: 120,
  )
endforeach
