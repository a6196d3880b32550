font_environment = {
  'LSAN_OPTIONS': 'print_suppressions=0:suppressions="@0@"'.format(
    meson.current_source_dir() / 'leaks.supp',
  ),
}

foreach name : ['pieces', 'separation-report']
  test(
    'draw/' + name,
    executable('test-draw-' + name, 'test-' + name + '.c', dependencies: draw_dep),
    env: font_environment,
    protocol: 'tap',
    suite: 'draw',
    timeout: 120,
  )
endforeach
