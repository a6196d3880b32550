# Built here so that the compiler and the linter check them. Each says how to build it by itself.
executable('unmix', 'unmix.c', dependencies: effcode_dep)
executable('read-features', 'read-features.c', dependencies: [effcode_dep, gst_deps])
