#include "core/model.h"

#include <effcode/error.h>

#include <math.h>
#include <string.h>

gsize ec_shape_count(EffcodeShape shape)
{
    gsize count = 1;
    for (guint axis = 0; axis < shape.rank; axis++)
        count *= shape.sizes[axis];
    return count;
}

char *ec_shape_describe(EffcodeShape shape)
{
    GString *text = g_string_new("[");
    for (guint axis = 0; axis < shape.rank; axis++) {
        g_string_append(text, axis > 0 ? ", " : "");
        if (shape.sizes[axis] == EFFCODE_ANY_SIZE)
            g_string_append(text, "any");
        else
            g_string_append_printf(text, "%zu", shape.sizes[axis]);
    }
    return g_string_free(g_string_append_c(text, ']'), FALSE);
}

static void free_tensor(gpointer data)
{
    EffcodeTensor *tensor = data;
    g_free(tensor->data);
    g_free(tensor);
}

EffcodeTensor *ec_model_add_tensor(EffcodeModel *self, const char *name, EffcodeShape shape)
{
    EffcodeTensor *tensor = g_new(EffcodeTensor, 1);
    *tensor = (EffcodeTensor){shape, g_new(float, MAX(ec_shape_count(shape), 1))};
    g_tree_replace(self->tensors, g_strdup(name), tensor);
    return tensor;
}

static int compare_names(gconstpointer a, gconstpointer b, G_GNUC_UNUSED gpointer data)
{
    return strcmp(a, b);
}

EffcodeModel *ec_model_new(const char *kind)
{
    EffcodeModel *self = g_atomic_rc_box_new0(EffcodeModel);
    self->settings = g_tree_new_full(compare_names, NULL, g_free, g_free);
    self->tensors = g_tree_new_full(compare_names, NULL, g_free, free_tensor);
    if (kind != NULL)
        ec_model_set_string(self, "kind", kind);
    return self;
}

EffcodeModel *ec_model_derive(const EffcodeModel *self, const EffcodeModel *input)
{
    EffcodeModel *derived = ec_model_new(NULL);
    for (GTreeNode *n = g_tree_node_first(self->settings); n != NULL; n = g_tree_node_next(n))
        ec_model_set_string(derived, g_tree_node_key(n), g_tree_node_value(n));
    g_tree_unref(derived->tensors);
    derived->tensors = g_tree_ref(self->tensors);
    derived->origin = g_strdup(self->origin);
    derived->input = input != NULL ? effcode_model_ref(input) : NULL;
    return derived;
}

EffcodeModel *effcode_model_ref(const EffcodeModel *self)
{
    return g_atomic_rc_box_acquire((EffcodeModel *)self);
}

static void clear_model(gpointer data)
{
    EffcodeModel *self = data;
    g_free(self->origin);
    g_tree_unref(self->settings);
    g_tree_unref(self->tensors);
    g_clear_pointer(&self->input, effcode_model_unref);
}

void effcode_model_unref(EffcodeModel *self)
{
    g_atomic_rc_box_release_full(self, clear_model);
}

const char *effcode_model_get_kind(const EffcodeModel *self)
{
    return g_tree_lookup(self->settings, "kind");
}

const EffcodeModel *effcode_model_get_input(const EffcodeModel *self)
{
    return self->input;
}

gboolean ec_model_check_kind(const EffcodeModel *self, const char *kind, GError **error)
{
    const char *found = effcode_model_get_kind(self);
    return g_str_equal(found, kind) ||
           ec_model_refuse(self, error, "is of the kind \"%s\", and \"%s\" is needed here", found,
                           kind);
}

float ec_model_find_peak(const EffcodeModel *self)
{
    float peak = 0;
    for (GTreeNode *n = g_tree_node_first(self->tensors); n != NULL; n = g_tree_node_next(n)) {
        const EffcodeTensor *tensor = g_tree_node_value(n);
        for (gsize i = ec_shape_count(tensor->shape); i-- > 0;)
            peak = MAX(peak, fabsf(tensor->data[i]));
    }
    return peak;
}

gsize ec_model_count_values(const EffcodeModel *self)
{
    gsize count = 0;
    for (GTreeNode *n = g_tree_node_first(self->tensors); n != NULL; n = g_tree_node_next(n))
        count += ec_shape_count(((const EffcodeTensor *)g_tree_node_value(n))->shape);
    return count;
}

EffcodeMatrix effcode_tensor_as_matrix(const EffcodeTensor *tensor)
{
    const gsize rows = tensor->shape.rank > 0 ? tensor->shape.sizes[0] : 1;
    const gsize columns = rows > 0 ? ec_shape_count(tensor->shape) / rows : 0;
    return (EffcodeMatrix){tensor->data, rows, columns, columns};
}

gboolean ec_model_refuse(const EffcodeModel *self, GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_MODEL, "The model %s %s",
                self->origin != NULL ? self->origin : "in memory", reason);
    return FALSE;
}

/* Settings and tensors */

void ec_model_set_string(EffcodeModel *self, const char *key, const char *value)
{
    g_tree_replace(self->settings, g_strdup(key), g_strdup(value));
}

void ec_model_set_count(EffcodeModel *self, const char *key, gsize value)
{
    g_autofree char *text = g_strdup_printf("%zu", value);
    ec_model_set_string(self, key, text);
}

void ec_model_set_double(EffcodeModel *self, const char *key, double value)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    ec_model_set_string(self, key, g_ascii_dtostr(text, sizeof text, value));
}

void ec_model_set_list(EffcodeModel *self, const char *key, const guint *values, guint count)
{
    g_autoptr(GString) text = g_string_new("");
    for (guint i = 0; i < count; i++)
        g_string_append_printf(text, "%s%u", i > 0 ? "," : "", values[i]);
    ec_model_set_string(self, key, text->str);
}

void ec_model_set_tensor(EffcodeModel *self, const char *name, EffcodeShape shape,
                         EffcodeMatrix values)
{
    g_return_if_fail(ec_shape_count(shape) == values.rows * values.columns);

    float *data = ec_model_add_tensor(self, name, shape)->data;
    effcode_matrix_copy((EffcodeMatrix){data, values.rows, values.columns, values.columns}, values);
}

void ec_model_set_matrix(EffcodeModel *self, const char *name, EffcodeMatrix matrix)
{
    ec_model_set_tensor(self, name, EFFCODE_SHAPE(matrix.rows, matrix.columns), matrix);
}

const char *effcode_model_get_string(const EffcodeModel *self, const char *key, GError **error)
{
    const char *value = g_tree_lookup(self->settings, key);
    if (value == NULL)
        ec_model_refuse(self, error, "is damaged: it lacks the setting \"%s\"", key);
    return value;
}

gboolean effcode_model_get_count(const EffcodeModel *self, const char *key, gsize least, gsize most,
                                 gsize *value, GError **error)
{
    const char *text = effcode_model_get_string(self, key, error);
    guint64 number = 0;
    if (text == NULL)
        return FALSE;
    if (!g_ascii_string_to_unsigned(text, 10, least, most, &number, NULL))
        return ec_model_refuse(self, error,
                               "is damaged: \"%s\" is not a whole number from %zu to %zu", key,
                               least, most);
    *value = number;
    return TRUE;
}

gboolean effcode_model_get_double(const EffcodeModel *self, const char *key, double *value,
                                  GError **error)
{
    const char *text = effcode_model_get_string(self, key, error);
    char *end = NULL;
    if (text == NULL)
        return FALSE;
    const double number = g_ascii_strtod(text, &end);
    if (end == text || *end != '\0' || !isfinite(number))
        return ec_model_refuse(self, error, "is damaged: \"%s\" is not a number", key);
    *value = number;
    return TRUE;
}

gboolean effcode_model_get_list(const EffcodeModel *self, const char *key, guint limit, guint least,
                                guint most, guint *values, guint *count, GError **error)
{
    const char *text = effcode_model_get_string(self, key, error);
    if (text == NULL)
        return FALSE;
    g_auto(GStrv) items = g_strsplit(text, ",", (int)most + 1);
    const guint n_items = g_strv_length(items);
    gboolean valid = n_items >= least && n_items <= most;
    for (guint i = 0; valid && i < n_items; i++) {
        guint64 number = 0;
        valid = g_ascii_string_to_unsigned(items[i], 10, 0, limit - 1, &number, NULL);
        values[i] = number;
    }
    if (count != NULL)
        *count = n_items;
    return valid || ec_model_refuse(self, error,
                                    "is damaged: \"%s\" is not a list of %u to %u numbers below %u",
                                    key, least, most, limit);
}

const EffcodeTensor *effcode_model_get_tensor(const EffcodeModel *self, const char *name,
                                              EffcodeShape wanted, GError **error)
{
    const EffcodeTensor *tensor = g_tree_lookup(self->tensors, name);
    if (tensor == NULL) {
        ec_model_refuse(self, error, "is damaged: it lacks the tensor \"%s\"", name);
        return NULL;
    }
    gboolean fits = tensor->shape.rank == wanted.rank;
    for (guint axis = 0; fits && axis < wanted.rank; axis++) {
        const gsize size = tensor->shape.sizes[axis];
        fits = wanted.sizes[axis] == EFFCODE_ANY_SIZE ? size > 0 : size == wanted.sizes[axis];
    }
    if (fits)
        return tensor;

    g_autofree char *has = ec_shape_describe(tensor->shape);
    g_autofree char *needs = ec_shape_describe(wanted);
    ec_model_refuse(self, error, "does not fit: its \"%s\" is %s, and this stream needs %s", name,
                    has, needs);
    return NULL;
}

gboolean effcode_model_get_matrix(const EffcodeModel *self, const char *name, EffcodeMatrix matrix,
                                  GError **error)
{
    const EffcodeTensor *tensor =
        effcode_model_get_tensor(self, name, EFFCODE_SHAPE(matrix.rows, matrix.columns), error);
    if (tensor != NULL)
        effcode_matrix_copy(
            matrix, (EffcodeMatrix){tensor->data, matrix.rows, matrix.columns, matrix.columns});
    return tensor != NULL;
}
