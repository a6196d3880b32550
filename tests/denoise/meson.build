lib_tests += ['denoise/denoiser', 'denoise/kernels']
