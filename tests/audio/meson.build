lib_tests += ['audio/sync']
lib_tests += ['audio/reference', 'audio/select', 'audio/separator', 'audio/stream']
lib_tests += ['audio/gate', 'audio/instant', 'audio/reservoir', 'audio/whitener']
lib_tests += ['audio/screening']
