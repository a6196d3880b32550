# Each folder adds the names of its test programs, 'linear/whitening' for
# linear/test-whitening.c, to lib_tests.
lib_tests = []
subdir('support')
subdir('core')
subdir('kernels')
subdir('transform')
subdir('stats')
subdir('linear')
subdir('audio')
subdir('video')
subdir('vision')
subdir('sparse')
subdir('hierarchy')
subdir('slow')
subdir('basis')
subdir('scene')
subdir('denoise')

foreach name : lib_tests
  parts = name.split('/')
  program = executable(
    'test-' + name.replace('/', '-'),
    parts[0] / 'test-' + parts[1] + '.c',
    dependencies: [effcode_internal_dep, support_dep],
  )
  test(name, program, protocol: 'tap', suite: parts[0], timeout: 120)
endforeach

subdir('draw')
subdir('plugins')
subdir('tools')
subdir('hardiness')
subdir('bench')
subdir('fuzz')
subdir('install')
