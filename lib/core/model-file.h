/* Model files: named float tensors and settings, stored as safetensors. See docs/model-files.md.
 *
 * Errors about a file's content are EFFCODE_ERROR_MODEL, and name the file. */
#pragma once

#include <effcode/matrix.h>

#define EC_MAX_RANK 8

typedef struct {
    guint rank;
    gsize sizes[EC_MAX_RANK];
} EcShape;

/* EC_SHAPE(2, 3) is the shape [2, 3]. */
#define EC_SHAPE(...) ((EcShape){sizeof((gsize[]){__VA_ARGS__}) / sizeof(gsize), {__VA_ARGS__}})

/* In a shape that is asked for: any size but zero. */
#define EC_ANY_SIZE G_MAXSIZE

typedef struct {
    EcShape shape;
    float *data; /* row-major, without gaps */
} EcTensor;

typedef struct EcModelFile EcModelFile;

/* An empty model, to fill and save. */
EcModelFile *ec_model_file_new(const char *kind);

/* Refuses a file that is damaged, is not a model of this `kind`, or holds a value that is not
 * finite. A NULL `kind` takes any. It allocates in proportion to the file's real size. */
EcModelFile *ec_model_file_load(const char *path, const char *kind, GError **error);

void ec_model_file_free(EcModelFile *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EcModelFile, ec_model_file_free)

/* Writes by atomic rename: on failure `path` is as it was. Refuses values that are not finite. */
gboolean ec_model_file_save(const EcModelFile *self, const char *path, GError **error);

/* Setters copy what they are given, and replace what had that name. */
void ec_model_file_set_string(EcModelFile *self, const char *key, const char *value);
void ec_model_file_set_count(EcModelFile *self, const char *key, gsize value);
void ec_model_file_set_double(EcModelFile *self, const char *key, double value);
void ec_model_file_set_list(EcModelFile *self, const char *key, const guint *values, guint count);
void ec_model_file_set_matrix(EcModelFile *self, const char *name, EffcodeMatrix matrix);

/* Stores the elements of `values`, row by row, under a `shape` of as many elements. */
void ec_model_file_set_tensor(EcModelFile *self, const char *name, EcShape shape,
                              EffcodeMatrix values);

/* Getters fail on what is missing or out of range. What they return belongs to the file. */
const char *ec_model_file_get_string(const EcModelFile *self, const char *key, GError **error);
gboolean ec_model_file_get_count(const EcModelFile *self, const char *key, gsize least, gsize most,
                                 gsize *value, GError **error);
gboolean ec_model_file_get_double(const EcModelFile *self, const char *key, double *value,
                                  GError **error);

/* Reads from `least` to `most` numbers, each below `limit`. `count` may be NULL. */
gboolean ec_model_file_get_list(const EcModelFile *self, const char *key, guint limit, guint least,
                                guint most, guint *values, guint *count, GError **error);

/* Refuses a tensor whose shape is not `wanted`, and names both shapes. */
const EcTensor *ec_model_file_get_tensor(const EcModelFile *self, const char *name, EcShape wanted,
                                         GError **error);

/* Fills `matrix` from a tensor of its shape. */
gboolean ec_model_file_get_matrix(const EcModelFile *self, const char *name, EffcodeMatrix matrix,
                                  GError **error);

/* Sets an error that reads "The model PATH " and then the formatted text. Returns FALSE. */
gboolean ec_model_file_refuse(const EcModelFile *self, GError **error, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
