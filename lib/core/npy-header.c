#include "core/npy-header.h"

#include <string.h>

#include "core/memory.h"

#define MAGIC_LENGTH (sizeof EFFCODE_NPY_MAGIC - 1)
#define LENGTH_AT (MAGIC_LENGTH + 2)
#define DAMAGED "is damaged: its header cannot be read"
#define CUT_IN_HEADER "is cut short: it ends within its header"

/* A letter for the sort of number, and its bytes. */
static const char codes[][3] = {
    [EFFCODE_NPY_BOOL] = "b1",    [EFFCODE_NPY_INT8] = "i1",    [EFFCODE_NPY_INT16] = "i2",
    [EFFCODE_NPY_INT32] = "i4",   [EFFCODE_NPY_INT64] = "i8",   [EFFCODE_NPY_UINT8] = "u1",
    [EFFCODE_NPY_UINT16] = "u2",  [EFFCODE_NPY_UINT32] = "u4",  [EFFCODE_NPY_UINT64] = "u8",
    [EFFCODE_NPY_FLOAT16] = "f2", [EFFCODE_NPY_FLOAT32] = "f4", [EFFCODE_NPY_FLOAT64] = "f8",
};

gsize ec_npy_type_size(EffcodeNpyType type)
{
    return codes[type][1] - '0';
}

/* What is left of the literal. */
typedef struct {
    const char *at;
    const char *end;
} Text;

/* Passes over blanks, and over `word` if that comes next. */
static gboolean take(Text *text, const char *word)
{
    while (text->at < text->end && g_ascii_isspace(*text->at))
        text->at++;
    const gsize length = strlen(word);
    if (length > (gsize)(text->end - text->at) || memcmp(text->at, word, length) != 0)
        return FALSE;
    text->at += length;
    return TRUE;
}

/* NULL if no string comes next. */
static char *take_string(Text *text)
{
    if (!take(text, "'") && !take(text, "\""))
        return NULL;
    const char *start = text->at;
    const char *close = memchr(start, start[-1], text->end - start);
    if (close == NULL)
        return NULL;
    text->at = close + 1;
    return g_strndup(start, close - start);
}

static const char *take_text_type(const char *code, EcNpyHeader *header)
{
    guint64 length = 0;
    if (!g_ascii_string_to_unsigned(code + 1, 10, 1, G_MAXINT / sizeof(gunichar), &length, NULL))
        return DAMAGED;
    header->type = EFFCODE_NPY_TEXT;
    header->is_unicode = code[0] == 'U';
    header->value_size = length * (header->is_unicode ? sizeof(gunichar) : 1);
    return NULL;
}

static const char *take_type(Text *text, EcNpyHeader *header)
{
    if (take(text, "["))
        return "holds records; save one of their fields as an array of numbers";
    g_autofree char *descr = take_string(text);
    if (descr == NULL)
        return DAMAGED;
    const char *code = descr + MIN(strspn(descr, "<>|="), 1);
    header->big_endian = descr[0] == '>';
    for (guint type = 0; type < G_N_ELEMENTS(codes); type++) {
        if (g_str_equal(code, codes[type])) {
            header->type = type;
            header->value_size = ec_npy_type_size(type);
            return NULL;
        }
    }
    switch (code[0]) {
    case 'O':
        return "holds Python objects, as a ragged array does; save an array of numbers";
    case 'c':
        return "holds complex numbers; save their real and imaginary parts as columns";
    case 'S':
    case 'U':
        return take_text_type(code, header);
    default:
        return "holds values that are not booleans, integers or floats of up to 64 bits";
    }
}

static const char *take_order(Text *text, EcNpyHeader *header)
{
    header->fortran_order = take(text, "True");
    return header->fortran_order || take(text, "False") ? NULL : DAMAGED;
}

static const char *take_shape(Text *text, EcNpyHeader *header)
{
    EffcodeShape *shape = &header->shape;
    if (!take(text, "("))
        return DAMAGED;
    for (*shape = (EffcodeShape){0}; !take(text, ")"); take(text, ",")) {
        if (shape->rank == EFFCODE_MAX_RANK)
            return "has more than " G_STRINGIFY(EFFCODE_MAX_RANK) " axes";
        const char *start = text->at;
        gsize *size = &shape->sizes[shape->rank++];
        for (; text->at < text->end && g_ascii_isdigit(*text->at); text->at++) {
            if (!g_size_checked_mul(size, *size, 10) ||
                !g_size_checked_add(size, *size, *text->at - '0'))
                return DAMAGED;
        }
        if (text->at == start)
            return DAMAGED;
        take(text, "L"); /* as Python 2 wrote long integers */
    }
    return shape->rank > 0 ? NULL : "holds a single number, not an array";
}

static const char *take_dictionary(Text *text, EcNpyHeader *header)
{
    static const struct {
        const char *key;
        const char *(*take)(Text *text, EcNpyHeader *header);
    } fields[] = {{"descr", take_type}, {"fortran_order", take_order}, {"shape", take_shape}};
    guint missing = (1U << G_N_ELEMENTS(fields)) - 1;

    if (!take(text, "{"))
        return DAMAGED;
    for (; !take(text, "}"); take(text, ",")) {
        g_autofree char *key = take_string(text);
        guint i = 0;
        while (i < G_N_ELEMENTS(fields) && g_strcmp0(key, fields[i].key) != 0)
            i++;
        if (i == G_N_ELEMENTS(fields) || !take(text, ":"))
            return DAMAGED;
        const char *fault = fields[i].take(text, header);
        if (fault != NULL)
            return fault;
        missing &= ~(1U << i);
    }
    return missing == 0 ? NULL : DAMAGED;
}

static const char *check_size(const EcNpyHeader *self, gsize n_data_bytes)
{
    gsize n_bytes = self->value_size;
    for (guint axis = self->shape.rank; axis-- > 0;) {
        if (axis > 0 && self->shape.sizes[axis] == 0)
            return "is empty: one of its axes has no length";
        if (!g_size_checked_mul(&n_bytes, n_bytes, self->shape.sizes[axis]))
            return "is damaged: it has a false shape";
    }
    return n_bytes <= n_data_bytes ? NULL : "is cut short: it has fewer values than its shape says";
}

const char *ec_npy_header_parse(EcNpyHeader *self, const guint8 *file, gsize size)
{
    if (size >= 2 && memcmp(file, "PK", 2) == 0)
        return "is an archive, as .npz files are; unzip it, and name one of its arrays";
    if (size < MAGIC_LENGTH || memcmp(file, EFFCODE_NPY_MAGIC, MAGIC_LENGTH) != 0)
        return "is not a .npy file";
    if (size < LENGTH_AT + sizeof(guint32))
        return CUT_IN_HEADER;
    const guint version = file[MAGIC_LENGTH];
    if (version < 1 || version > 3)
        return "is of a version of .npy other than 1, 2 and 3";

    const gsize n_length_bytes = version == 1 ? sizeof(guint16) : sizeof(guint32);
    const gsize start = LENGTH_AT + n_length_bytes;
    guint32 length = 0;
    memcpy(&length, file + LENGTH_AT, n_length_bytes);
    if (length > size - start)
        return CUT_IN_HEADER;

    *self = (EcNpyHeader){.length = start + length};
    Text text = {(const char *)file + start, (const char *)file + self->length};
    const char *fault = take_dictionary(&text, self);
    return fault != NULL ? fault : check_size(self, size - self->length);
}

GString *ec_npy_header_format(EffcodeNpyType type, EffcodeShape shape)
{
    const gsize start = LENGTH_AT + sizeof(guint16);
    GString *header = g_string_new_len(EFFCODE_NPY_MAGIC "\1\0\0\0", start);
    /* The first size gets room for all the digits that it can have. */
    g_string_append_printf(header, "{'descr': '<%s', 'fortran_order': False, 'shape': (%20zu,",
                           codes[type], shape.sizes[0]);
    for (guint axis = 1; axis < shape.rank; axis++)
        g_string_append_printf(header, " %zu,", shape.sizes[axis]);
    g_string_append(header, "), }");
    const gsize n_blanks = ec_round_up(header->len + 1, EC_ALIGNMENT) - (header->len + 1);
    g_string_append_printf(header, "%*s\n", (int)n_blanks, "");

    const guint16 length = header->len - start;
    memcpy(header->str + LENGTH_AT, &length, sizeof length);
    return header;
}
