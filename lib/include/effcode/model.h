/* What a learner has learned: named float tensors and settings. On disk it is a safetensors file;
 * see docs/model-files.md.
 *
 * Errors about a model's content are EFFCODE_ERROR_MODEL, and name its file.
 *
 * Thread safety: a model never changes, so any number of threads may hold and read it. */
#pragma once

#include <effcode/matrix.h>

G_BEGIN_DECLS

#define EFFCODE_MAX_RANK 8

#define EFFCODE_MAX_MODEL_BYTES 2e9 /* of a file */

/* The most models in a chain of inputs. */
#define EFFCODE_MAX_CHAIN 8

typedef struct {
    guint rank;
    gsize sizes[EFFCODE_MAX_RANK];
} EffcodeShape;

/* EFFCODE_SHAPE(2, 3) is the shape [2, 3]. */
#define EFFCODE_SHAPE(...)                                                                         \
    ((EffcodeShape){sizeof((gsize[]){__VA_ARGS__}) / sizeof(gsize), {__VA_ARGS__}})

/* In a shape that is asked for: any size but zero. */
#define EFFCODE_ANY_SIZE G_MAXSIZE

typedef struct {
    EffcodeShape shape;
    float *data; /* row-major, without gaps */
} EffcodeTensor;

/* A view with a row for each index of the first axis. */
EFFCODE_API EffcodeMatrix effcode_tensor_as_matrix(const EffcodeTensor *tensor);

typedef struct EffcodeModel EffcodeModel;

/* Refuses a file that is damaged, is not a model of this `kind`, or holds a value that is not
 * finite. A NULL `kind` takes any. It allocates in proportion to the file's real size. */
EFFCODE_API EffcodeModel *effcode_model_load(const char *path, const char *kind, GError **error);

/* Writes by atomic rename: on failure `path` is as it was. Refuses values that are not finite. */
EFFCODE_API gboolean effcode_model_save(const EffcodeModel *self, const char *path, GError **error);

EFFCODE_API EffcodeModel *effcode_model_ref(const EffcodeModel *self);
EFFCODE_API void effcode_model_unref(EffcodeModel *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EffcodeModel, effcode_model_unref)

/* What the getters return belongs to the model. */
EFFCODE_API const char *effcode_model_get_kind(const EffcodeModel *self);

/* The model of the feature that this one was learned on, or NULL if that was the raw input. */
EFFCODE_API const EffcodeModel *effcode_model_get_input(const EffcodeModel *self);

/* These fail on what is missing or out of range. */
EFFCODE_API const char *effcode_model_get_string(const EffcodeModel *self, const char *key,
                                                 GError **error);
EFFCODE_API gboolean effcode_model_get_count(const EffcodeModel *self, const char *key, gsize least,
                                             gsize most, gsize *value, GError **error);
EFFCODE_API gboolean effcode_model_get_double(const EffcodeModel *self, const char *key,
                                              double *value, GError **error);

/* Reads from `least` to `most` numbers, each below `limit`. `count` may be NULL. */
EFFCODE_API gboolean effcode_model_get_list(const EffcodeModel *self, const char *key, guint limit,
                                            guint least, guint most, guint *values, guint *count,
                                            GError **error);

/* Refuses a tensor whose shape is not `wanted`, and names both shapes. */
EFFCODE_API const EffcodeTensor *effcode_model_get_tensor(const EffcodeModel *self,
                                                          const char *name, EffcodeShape wanted,
                                                          GError **error);

/* Fills `matrix` from a tensor of its shape. */
EFFCODE_API gboolean effcode_model_get_matrix(const EffcodeModel *self, const char *name,
                                              EffcodeMatrix matrix, GError **error);

G_END_DECLS
