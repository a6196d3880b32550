lib_tests += ['stats/activity', 'stats/spectrogram']
lib_tests += ['stats/covariance']
