font_environment = {
  'LSAN_OPTIONS': 'print_suppressions=0:suppressions="@0@"'.format(
    meson.current_source_dir() / 'leaks.supp',
  ),
}

draw_tests = ['pieces', 'separation-report']
draw_tests += ['dashboard', 'widgets']
draw_tests += ['second-layers']

foreach name : draw_tests
  test(
    'draw/' + name,
    executable(
      'test-draw-' + name,
      'test-' + name + '.c',
      dependencies: [effcode_internal_dep, support_dep, draw_dep],
    ),
    env: font_environment,
    protocol: 'tap',
    suite: 'draw',
    timeout: 120,
  )
endforeach
