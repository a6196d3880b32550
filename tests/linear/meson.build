lib_tests += ['linear/assignment', 'linear/diagonalisation', 'linear/ica', 'linear/whitening']
lib_tests += ['linear/oriented']
