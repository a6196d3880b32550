/* Making a model. Nothing may change one once another thread can see it. */
#pragma once

#include <effcode/model.h>

struct EffcodeModel {
    char *origin;        /* for messages; NULL unless it was loaded */
    GTree *settings;     /* key to string; sorted, so that equal models give equal files */
    GTree *tensors;      /* name to EffcodeTensor */
    EffcodeModel *input; /* or NULL */
};

/* An empty model, to fill. */
EffcodeModel *ec_model_new(const char *kind);

/* A model that shares the tensors of `self` and has a copy of its settings. `input` may be NULL. */
EffcodeModel *ec_model_derive(const EffcodeModel *self, const EffcodeModel *input);

/* As effcode_model_load(), from a file's content. Messages call it `origin`. */
EffcodeModel *ec_model_parse(GBytes *bytes, const char *origin, const char *kind, GError **error);

/* Setters copy what they are given, and replace what had that name. */
void ec_model_set_string(EffcodeModel *self, const char *key, const char *value);
void ec_model_set_count(EffcodeModel *self, const char *key, gsize value);
void ec_model_set_double(EffcodeModel *self, const char *key, double value);
void ec_model_set_list(EffcodeModel *self, const char *key, const guint *values, guint count);
void ec_model_set_matrix(EffcodeModel *self, const char *name, EffcodeMatrix matrix);

/* Stores the elements of `values`, row by row, under a `shape` of as many elements. */
void ec_model_set_tensor(EffcodeModel *self, const char *name, EffcodeShape shape,
                         EffcodeMatrix values);

/* Adds a tensor whose elements the caller is to fill. */
EffcodeTensor *ec_model_add_tensor(EffcodeModel *self, const char *name, EffcodeShape shape);

/* Refuses a model that is not of this `kind`. */
gboolean ec_model_check_kind(const EffcodeModel *self, const char *kind, GError **error);

/* Sets an error that reads "The model PATH " and then the formatted text. Returns FALSE. */
gboolean ec_model_refuse(const EffcodeModel *self, GError **error, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Over all its tensors, without those of its input. */
float ec_model_find_peak(const EffcodeModel *self);
gsize ec_model_count_values(const EffcodeModel *self);

gsize ec_shape_count(EffcodeShape shape);

/* "[2, any]" */
char *ec_shape_describe(EffcodeShape shape);
