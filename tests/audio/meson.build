lib_tests += ['audio/reference', 'audio/select', 'audio/separator', 'audio/stream']
