sandbox_deps = [dependency('gio-2.0'), effcode_dep]
sandbox_dep = declare_dependency(
  link_with: static_library('sandbox', 'arrays.c', 'sandbox.c', dependencies: sandbox_deps),
  dependencies: sandbox_deps,
)

names = ['devices', 'input', 'output', 'safety', 'separate', 'show']
names += ['filter', 'layers']
names += ['stats']
foreach name : names
  test(
    'tools/' + name,
    executable('test-tools-' + name, 'test-' + name + '.c', dependencies: sandbox_dep),
    env: font_environment + {
      'EFFCODE_COMMAND': effcode_command.full_path(),
      'GST_PLUGIN_PATH': meson.project_build_root() / 'plugins',
      'GST_REGISTRY': meson.current_build_dir() / 'registry.bin',
    },
    depends: [effcode_command, plugin],
    protocol: 'tap',
    suite: 'tools',
    timeout: 120,
  )
endforeach

source_files = ['console.c', 'input.c', 'media-module.c', 'names.c']
foreach name : ['array', 'array-images', 'folders', 'labels', 'reader', 'source', 'sparse-rows', 'times']
  source_files += 'source' / name + '.c'
endforeach
test(
  'tools/partners',
  executable(
    'test-tools-partners',
    'test-partners.c',
    objects: effcode_command.extract_objects(source_files),
    include_directories: include_directories('../../tools'),
    dependencies: sandbox_dep,
  ),
  protocol: 'tap',
  suite: 'tools',
)
