/* A safetensors file is the length of its header as 8 little-endian bytes, the header, and the
 * tensors' bytes back to back. The header is a JSON object that maps each tensor's name to its
 * "dtype", "shape" and "data_offsets", and "__metadata__" to an object of strings. */
#include "core/model-file.h"

#include <effcode/error.h>

#include <json-glib/json-glib.h>
#include <math.h>
#include <string.h>

#include "core/memory.h"

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);

#define FORMAT "effcode"
#define FORMAT_VERSION 1
#define METADATA "__metadata__"
#define MAX_HEADER_BYTES (1U << 20)
#define HEADER_DEPTH 3 /* the header, a tensor, its shape */

struct EcModelFile {
    char *path;      /* for messages; NULL unless it was loaded */
    GTree *settings; /* key to string; sorted, so that equal models give equal files */
    GTree *tensors;  /* name to EcTensor */
};

static gsize count_elements(EcShape shape)
{
    gsize count = 1;
    for (guint axis = 0; axis < shape.rank; axis++)
        count *= shape.sizes[axis];
    return count;
}

static char *describe_shape(EcShape shape)
{
    GString *text = g_string_new("[");
    for (guint axis = 0; axis < shape.rank; axis++) {
        g_string_append(text, axis > 0 ? ", " : "");
        if (shape.sizes[axis] == EC_ANY_SIZE)
            g_string_append(text, "any");
        else
            g_string_append_printf(text, "%zu", shape.sizes[axis]);
    }
    return g_string_free(g_string_append_c(text, ']'), FALSE);
}

static gboolean is_finite(const EcTensor *tensor)
{
    const gsize count = count_elements(tensor->shape);
    for (gsize i = 0; i < count; i++) {
        if (!isfinite(tensor->data[i]))
            return FALSE;
    }
    return TRUE;
}

static void free_tensor(gpointer data)
{
    EcTensor *tensor = data;
    g_free(tensor->data);
    g_free(tensor);
}

static EcTensor *add_tensor(EcModelFile *self, const char *name, EcShape shape)
{
    EcTensor *tensor = g_new(EcTensor, 1);
    *tensor = (EcTensor){shape, g_new(float, MAX(count_elements(shape), 1))};
    g_tree_replace(self->tensors, g_strdup(name), tensor);
    return tensor;
}

static int compare_names(gconstpointer a, gconstpointer b, G_GNUC_UNUSED gpointer data)
{
    return strcmp(a, b);
}

static EcModelFile *new_blank(const char *path)
{
    EcModelFile *self = g_new(EcModelFile, 1);
    self->path = path != NULL ? g_filename_display_name(path) : NULL;
    self->settings = g_tree_new_full(compare_names, NULL, g_free, g_free);
    self->tensors = g_tree_new_full(compare_names, NULL, g_free, free_tensor);
    return self;
}

EcModelFile *ec_model_file_new(const char *kind)
{
    EcModelFile *self = new_blank(NULL);
    ec_model_file_set_string(self, "format", FORMAT);
    ec_model_file_set_count(self, "version", FORMAT_VERSION);
    ec_model_file_set_string(self, "kind", kind);
    return self;
}

void ec_model_file_free(EcModelFile *self)
{
    g_free(self->path);
    g_tree_unref(self->settings);
    g_tree_unref(self->tensors);
    g_free(self);
}

gboolean ec_model_file_refuse(const EcModelFile *self, GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_MODEL, "The model %s %s",
                self->path != NULL ? self->path : "in memory", reason);
    return FALSE;
}

/* Settings and tensors */

void ec_model_file_set_string(EcModelFile *self, const char *key, const char *value)
{
    g_tree_replace(self->settings, g_strdup(key), g_strdup(value));
}

void ec_model_file_set_count(EcModelFile *self, const char *key, gsize value)
{
    g_autofree char *text = g_strdup_printf("%zu", value);
    ec_model_file_set_string(self, key, text);
}

void ec_model_file_set_double(EcModelFile *self, const char *key, double value)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    ec_model_file_set_string(self, key, g_ascii_dtostr(text, sizeof text, value));
}

void ec_model_file_set_list(EcModelFile *self, const char *key, const guint *values, guint count)
{
    g_autoptr(GString) text = g_string_new("");
    for (guint i = 0; i < count; i++)
        g_string_append_printf(text, "%s%u", i > 0 ? "," : "", values[i]);
    ec_model_file_set_string(self, key, text->str);
}

void ec_model_file_set_tensor(EcModelFile *self, const char *name, EcShape shape,
                              EffcodeMatrix values)
{
    g_return_if_fail(count_elements(shape) == values.rows * values.columns);

    float *data = add_tensor(self, name, shape)->data;
    effcode_matrix_copy((EffcodeMatrix){data, values.rows, values.columns, values.columns}, values);
}

void ec_model_file_set_matrix(EcModelFile *self, const char *name, EffcodeMatrix matrix)
{
    ec_model_file_set_tensor(self, name, EC_SHAPE(matrix.rows, matrix.columns), matrix);
}

const char *ec_model_file_get_string(const EcModelFile *self, const char *key, GError **error)
{
    const char *value = g_tree_lookup(self->settings, key);
    if (value == NULL)
        ec_model_file_refuse(self, error, "is damaged: it lacks the setting \"%s\"", key);
    return value;
}

gboolean ec_model_file_get_count(const EcModelFile *self, const char *key, gsize least, gsize most,
                                 gsize *value, GError **error)
{
    const char *text = ec_model_file_get_string(self, key, error);
    guint64 number = 0;
    if (text == NULL)
        return FALSE;
    if (!g_ascii_string_to_unsigned(text, 10, least, most, &number, NULL))
        return ec_model_file_refuse(self, error,
                                    "is damaged: \"%s\" is not a whole number from %zu to %zu", key,
                                    least, most);
    *value = number;
    return TRUE;
}

gboolean ec_model_file_get_double(const EcModelFile *self, const char *key, double *value,
                                  GError **error)
{
    const char *text = ec_model_file_get_string(self, key, error);
    char *end = NULL;
    if (text == NULL)
        return FALSE;
    const double number = g_ascii_strtod(text, &end);
    if (end == text || *end != '\0' || !isfinite(number))
        return ec_model_file_refuse(self, error, "is damaged: \"%s\" is not a number", key);
    *value = number;
    return TRUE;
}

gboolean ec_model_file_get_list(const EcModelFile *self, const char *key, guint limit, guint least,
                                guint most, guint *values, guint *count, GError **error)
{
    const char *text = ec_model_file_get_string(self, key, error);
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
    return valid ||
           ec_model_file_refuse(self, error,
                                "is damaged: \"%s\" is not a list of %u to %u numbers below %u",
                                key, least, most, limit);
}

const EcTensor *ec_model_file_get_tensor(const EcModelFile *self, const char *name, EcShape wanted,
                                         GError **error)
{
    const EcTensor *tensor = g_tree_lookup(self->tensors, name);
    if (tensor == NULL) {
        ec_model_file_refuse(self, error, "is damaged: it lacks the tensor \"%s\"", name);
        return NULL;
    }
    gboolean fits = tensor->shape.rank == wanted.rank;
    for (guint axis = 0; fits && axis < wanted.rank; axis++) {
        const gsize size = tensor->shape.sizes[axis];
        fits = wanted.sizes[axis] == EC_ANY_SIZE ? size > 0 : size == wanted.sizes[axis];
    }
    if (fits)
        return tensor;

    g_autofree char *has = describe_shape(tensor->shape);
    g_autofree char *needs = describe_shape(wanted);
    ec_model_file_refuse(self, error, "does not fit: its \"%s\" is %s, and this stream needs %s",
                         name, has, needs);
    return NULL;
}

gboolean ec_model_file_get_matrix(const EcModelFile *self, const char *name, EffcodeMatrix matrix,
                                  GError **error)
{
    const EcTensor *tensor =
        ec_model_file_get_tensor(self, name, EC_SHAPE(matrix.rows, matrix.columns), error);
    if (tensor != NULL)
        effcode_matrix_copy(
            matrix, (EffcodeMatrix){tensor->data, matrix.rows, matrix.columns, matrix.columns});
    return tensor != NULL;
}

/* Saving */

static JsonArray *sizes_to_json(const gsize *sizes, guint count)
{
    JsonArray *array = json_array_new();
    for (guint i = 0; i < count; i++)
        json_array_add_int_element(array, (gint64)sizes[i]);
    return array;
}

/* Also gives the size of the tensors together, in bytes. */
static char *write_header(const EcModelFile *self, gsize *n_data_bytes)
{
    g_autoptr(JsonObject) header = json_object_new();
    JsonObject *metadata = json_object_new();
    for (GTreeNode *n = g_tree_node_first(self->settings); n != NULL; n = g_tree_node_next(n))
        json_object_set_string_member(metadata, g_tree_node_key(n), g_tree_node_value(n));
    json_object_set_object_member(header, METADATA, metadata);

    *n_data_bytes = 0;
    for (GTreeNode *n = g_tree_node_first(self->tensors); n != NULL; n = g_tree_node_next(n)) {
        const EcShape shape = ((const EcTensor *)g_tree_node_value(n))->shape;
        const gsize span[] = {*n_data_bytes, *n_data_bytes + count_elements(shape) * sizeof(float)};
        JsonObject *entry = json_object_new();
        json_object_set_string_member(entry, "dtype", "F32");
        json_object_set_array_member(entry, "shape", sizes_to_json(shape.sizes, shape.rank));
        json_object_set_array_member(entry, "data_offsets", sizes_to_json(span, 2));
        json_object_set_object_member(header, g_tree_node_key(n), entry);
        *n_data_bytes = span[1];
    }
    g_autoptr(JsonNode) root = json_node_init_object(json_node_alloc(), header);
    return json_to_string(root, FALSE);
}

gboolean ec_model_file_save(const EcModelFile *self, const char *path, GError **error)
{
    gsize n_data_bytes = 0;
    g_autofree char *header = write_header(self, &n_data_bytes);
    const guint64 n_header_bytes = ec_round_up(strlen(header), 8); /* aligns the tensors */

    g_autoptr(GString) bytes = g_string_sized_new(8 + n_header_bytes + n_data_bytes);
    g_string_append_len(bytes, (const char *)&n_header_bytes, sizeof n_header_bytes);
    g_string_append_printf(bytes, "%-*s", (int)n_header_bytes, header);
    for (GTreeNode *n = g_tree_node_first(self->tensors); n != NULL; n = g_tree_node_next(n)) {
        const EcTensor *tensor = g_tree_node_value(n);
        if (!is_finite(tensor))
            return ec_model_file_refuse(self, error, "was not saved: \"%s\" is not finite",
                                        (const char *)g_tree_node_key(n));
        g_string_append_len(bytes, (const char *)tensor->data,
                            (gssize)(count_elements(tensor->shape) * sizeof(float)));
    }
    return g_file_set_contents_full(path, bytes->str, (gssize)bytes->len,
                                    G_FILE_SET_CONTENTS_CONSISTENT, 0666, error);
}

/* Loading */

/* The JSON parser recurses without limit, so a header must be shown to be shallow first. It also
 * takes comments and single quotes, which JSON lacks and which could hide brackets from this. */
static gboolean is_shallow(const char *json, gsize length)
{
    int depth = 0;
    gboolean quoted = FALSE;
    for (gsize i = 0; i < length; i++) {
        if (json[i] == '"')
            quoted = !quoted;
        else if (quoted)
            i += json[i] == '\\';
        else if (json[i] == '{' || json[i] == '[')
            depth++;
        else if (json[i] == '}' || json[i] == ']')
            depth--;
        else if (!g_ascii_isdigit(json[i]) && !g_ascii_isspace(json[i]) && json[i] != ':' &&
                 json[i] != ',')
            return FALSE;
        if (depth < 0 || depth > HEADER_DEPTH)
            return FALSE;
    }
    return depth == 0 && !quoted;
}

static JsonNode *get_member(JsonNode *node, const char *name, GType type)
{
    JsonNode *member = node != NULL && JSON_NODE_HOLDS_OBJECT(node)
                           ? json_object_get_member(json_node_get_object(node), name)
                           : NULL;
    return member != NULL && json_node_get_value_type(member) == type ? member : NULL;
}

static gboolean read_sizes(JsonNode *entry, const char *name, EcShape *list)
{
    JsonNode *member = get_member(entry, name, JSON_TYPE_ARRAY);
    if (member == NULL)
        return FALSE;
    JsonArray *array = json_node_get_array(member);
    list->rank = json_array_get_length(array);
    for (guint i = 0; i < list->rank; i++) {
        JsonNode *size = json_array_get_element(array, i);
        if (i >= EC_MAX_RANK || json_node_get_value_type(size) != G_TYPE_INT64 ||
            json_node_get_int(size) < 0)
            return FALSE;
        list->sizes[i] = json_node_get_int(size);
    }
    return TRUE;
}

static gboolean read_settings(EcModelFile *self, JsonNode *header, const char *kind, GError **error)
{
    JsonNode *metadata = get_member(header, METADATA, JSON_TYPE_OBJECT);
    g_autoptr(GList) keys =
        metadata != NULL ? json_object_get_members(json_node_get_object(metadata)) : NULL;
    for (const GList *key = keys; key != NULL; key = key->next) {
        JsonNode *value = get_member(metadata, key->data, G_TYPE_STRING);
        if (value != NULL)
            ec_model_file_set_string(self, key->data, json_node_get_string(value));
    }

    gsize version = 0;
    if (g_strcmp0(g_tree_lookup(self->settings, "format"), FORMAT) != 0)
        return ec_model_file_refuse(self, error, "was not written by effcode");
    if (!ec_model_file_get_count(self, "version", 1, G_MAXINT, &version, error))
        return FALSE;
    if (version > FORMAT_VERSION)
        return ec_model_file_refuse(self, error,
                                    "has format version %zu, and this effcode reads up to %d: "
                                    "use a newer effcode",
                                    version, FORMAT_VERSION);
    const char *found = ec_model_file_get_string(self, "kind", error);
    if (found != NULL && kind != NULL && strcmp(found, kind) != 0)
        return ec_model_file_refuse(self, error, "is of the kind \"%s\", and \"%s\" is needed here",
                                    found, kind);
    return found != NULL;
}

typedef struct {
    const char *bytes;
    gsize size;
    gsize n_claimed; /* by the tensors so far, which may not share bytes */
} Body;

static gboolean read_tensor(EcModelFile *self, const char *name, JsonNode *entry, Body *body,
                            GError **error)
{
    JsonNode *type = get_member(entry, "dtype", G_TYPE_STRING);
    EcShape shape = {0};
    EcShape span = {0};
    if (type == NULL || strcmp(json_node_get_string(type), "F32") != 0)
        return ec_model_file_refuse(self, error, "is damaged: \"%s\" is not float32", name);

    gsize n_bytes = sizeof(float);
    gboolean valid = read_sizes(entry, "shape", &shape) && read_sizes(entry, "data_offsets", &span);
    for (guint axis = 0; valid && axis < shape.rank; axis++)
        valid = g_size_checked_mul(&n_bytes, n_bytes, shape.sizes[axis]);
    if (!valid || span.rank != 2 || span.sizes[1] < span.sizes[0] ||
        span.sizes[1] - span.sizes[0] != n_bytes)
        return ec_model_file_refuse(self, error, "is damaged: \"%s\" has a false shape", name);
    if (span.sizes[1] > body->size || n_bytes > body->size - body->n_claimed)
        return ec_model_file_refuse(self, error, "is cut short: it ends within \"%s\"", name);

    EcTensor *tensor = add_tensor(self, name, shape);
    memcpy(tensor->data, body->bytes + span.sizes[0], n_bytes);
    body->n_claimed += n_bytes;
    return is_finite(tensor) ||
           ec_model_file_refuse(self, error, "is damaged: \"%s\" is not finite", name);
}

static gboolean parse(EcModelFile *self, const char *bytes, gsize size, const char *kind,
                      GError **error)
{
    guint64 n_header_bytes = 0;
    if (size <= sizeof n_header_bytes || bytes[sizeof n_header_bytes] != '{')
        return ec_model_file_refuse(self, error, "is not a safetensors file");
    memcpy(&n_header_bytes, bytes, sizeof n_header_bytes);
    bytes += sizeof n_header_bytes;
    size -= sizeof n_header_bytes;
    if (n_header_bytes > size)
        return ec_model_file_refuse(self, error, "is cut short: it ends within its header");

    g_autoptr(JsonParser) parser = json_parser_new_immutable();
    if (n_header_bytes == 0 || n_header_bytes > MAX_HEADER_BYTES ||
        !is_shallow(bytes, n_header_bytes) ||
        !json_parser_load_from_data(parser, bytes, (gssize)n_header_bytes, NULL))
        return ec_model_file_refuse(self, error, "is damaged: its header cannot be read");
    JsonNode *root = json_parser_get_root(parser);
    if (!read_settings(self, root, kind, error))
        return FALSE;

    Body body = {.bytes = bytes + n_header_bytes, .size = size - n_header_bytes};
    JsonObject *header = json_node_get_object(root);
    g_autoptr(GList) names = json_object_get_members(header);
    for (const GList *name = names; name != NULL; name = name->next) {
        if (strcmp(name->data, METADATA) != 0 &&
            !read_tensor(self, name->data, json_object_get_member(header, name->data), &body,
                         error))
            return FALSE;
    }
    return body.n_claimed == body.size ||
           ec_model_file_refuse(self, error, "is damaged: it has bytes that belong to no tensor");
}

EcModelFile *ec_model_file_load(const char *path, const char *kind, GError **error)
{
    g_autoptr(EcModelFile) self = new_blank(path);
    if (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
        ec_model_file_refuse(self, error, "is not a regular file");
        return NULL;
    }
    /* Mapped, so that a huge file of another sort is refused without being read. */
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, error);
    if (file == NULL ||
        !parse(self, g_mapped_file_get_contents(file), g_mapped_file_get_length(file), kind, error))
        return NULL;
    return g_steal_pointer(&self);
}
