/* The header of a .npy file: the magic, two bytes of version, the length of what follows, and a
 * Python literal such as {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }. */
#pragma once

#include <effcode/npy.h>

typedef struct {
    EffcodeNpyType type;
    gsize value_size;    /* bytes */
    gboolean is_unicode; /* text has four bytes to a character, not one */
    gboolean big_endian;
    gboolean fortran_order;
    EffcodeShape shape;
    gsize length; /* in bytes; the values follow */
} EcNpyHeader;

/* Bytes in a number. */
gsize ec_npy_type_size(EffcodeNpyType type);

/* Returns NULL, or what is wrong with the file as words to follow its name. After NULL, the file
 * holds all the values. */
const char *ec_npy_header_parse(EcNpyHeader *self, const guint8 *file, gsize size);

/* For little-endian values in C order. Its length does not depend on the first size. */
GString *ec_npy_header_format(EffcodeNpyType type, EffcodeShape shape);
