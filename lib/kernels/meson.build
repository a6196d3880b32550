lib_sources += files('cpu.c')

# Each of these is built once per level and defines one table; see cpu.h.
kernel_sources = []
kernel_sources += files('contrast.c', 'moments.c')
kernel_sources += files('signal.c')
kernel_sources += files('drift.c')
kernel_sources += files('expansion.c')
kernel_sources += files('descent.c', 'fixed.c')
kernel_sources += files('scales.c', 'windows.c')
kernel_sources += files('noise.c', 'tally.c')
kernel_sources += files('pixels.c', 'retina.c')
kernel_sources += files('bins.c', 'rows.c', 'spline.c', 'variance.c')
kernel_sources += files('motion.c', 'shrinkage.c')

kernel_levels = {'baseline': []}
if host_machine.cpu_family() == 'x86_64'
  kernel_levels += {
    'avx2': ['-mavx2', '-mfma'],
    'avx512': ['-mavx512f', '-mavx512dq', '-mavx512bw', '-mavx512vl', '-mfma'],
  }
endif

kernel_libs = []
foreach level, flags : kernel_levels
  kernel_libs += static_library(
    'kernels-' + level,
    kernel_sources,
    c_args: flags + ['-DEC_LEVEL=' + level, '-ffp-contract=fast'],
    include_directories: lib_includes,
    implicit_include_directories: false, # or signal.h here would hide the system's
    dependencies: glib_dep,
    gnu_symbol_visibility: 'hidden',
  )
endforeach
