if get_option('b_sanitize') == 'none' # other programs cannot load a library that has a sanitizer
  test(
    'install',
    executable('test-install', 'test-install.c', dependencies: [effcode_internal_dep, support_dep]),
    env: {'EFFCODE_BUILD': meson.project_build_root()},
    protocol: 'tap',
    suite: 'install',
    timeout: 120,
  )
endif
