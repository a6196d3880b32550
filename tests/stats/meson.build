lib_tests += ['stats/activity', 'stats/spectrogram']
