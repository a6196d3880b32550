/* A safetensors file is the length of its header as 8 little-endian bytes, the header, and the
 * tensors' bytes back to back. The header is a JSON object that maps each tensor's name to its
 * "dtype", "shape" and "data_offsets", and "__metadata__" to an object of strings.
 *
 * The names and keys of a model's input begin with "input.", and so on down the chain. */
#include "core/model.h"

#include <effcode/error.h>
#include <glib/gstdio.h>
#include <json-glib/json-glib.h>
#include <math.h>
#include <string.h>

#include "core/memory.h"

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);

#define FORMAT "effcode"
#define FORMAT_VERSION 1
#define METADATA "__metadata__"
#define INPUT_PREFIX "input."
#define MAX_HEADER_BYTES (1U << 20)
#define HEADER_DEPTH 3 /* the header, a tensor, its shape */

static gboolean is_finite(const EffcodeTensor *tensor)
{
    const gsize count = ec_shape_count(tensor->shape);
    for (gsize i = 0; i < count; i++) {
        if (!isfinite(tensor->data[i]))
            return FALSE;
    }
    return TRUE;
}

/* Saving */

static JsonArray *sizes_to_json(const gsize *sizes, guint count)
{
    JsonArray *array = json_array_new();
    for (guint i = 0; i < count; i++)
        json_array_add_int_element(array, (gint64)sizes[i]);
    return array;
}

/* Adds one model of a chain to the header, and its tensors to `tensors`. */
static void describe(const EffcodeModel *self, const char *prefix, JsonObject *header,
                     GPtrArray *tensors, gsize *n_data_bytes)
{
    JsonObject *metadata = json_object_get_object_member(header, METADATA);
    for (GTreeNode *n = g_tree_node_first(self->settings); n != NULL; n = g_tree_node_next(n)) {
        g_autofree char *key = g_strconcat(prefix, g_tree_node_key(n), NULL);
        json_object_set_string_member(metadata, key, g_tree_node_value(n));
    }
    for (GTreeNode *n = g_tree_node_first(self->tensors); n != NULL; n = g_tree_node_next(n)) {
        g_autofree char *name = g_strconcat(prefix, g_tree_node_key(n), NULL);
        const EffcodeShape shape = ((const EffcodeTensor *)g_tree_node_value(n))->shape;
        const gsize span[] = {*n_data_bytes, *n_data_bytes + ec_shape_count(shape) * sizeof(float)};
        JsonObject *entry = json_object_new();
        json_object_set_string_member(entry, "dtype", "F32");
        json_object_set_array_member(entry, "shape", sizes_to_json(shape.sizes, shape.rank));
        json_object_set_array_member(entry, "data_offsets", sizes_to_json(span, 2));
        json_object_set_object_member(header, name, entry);
        g_ptr_array_add(tensors, n);
        *n_data_bytes = span[1];
    }
}

/* Also lists the tensors' nodes in the order of their bytes, and gives their size together. */
static char *write_header(const EffcodeModel *self, GPtrArray *tensors, gsize *n_data_bytes)
{
    g_autoptr(JsonObject) header = json_object_new();
    JsonObject *metadata = json_object_new();
    json_object_set_string_member(metadata, "format", FORMAT);
    json_object_set_string_member(metadata, "version", G_STRINGIFY(FORMAT_VERSION));
    json_object_set_object_member(header, METADATA, metadata);

    g_autoptr(GString) prefix = g_string_new("");
    for (; self != NULL; self = self->input, g_string_append(prefix, INPUT_PREFIX))
        describe(self, prefix->str, header, tensors, n_data_bytes);
    g_autoptr(JsonNode) root = json_node_init_object(json_node_alloc(), header);
    return json_to_string(root, FALSE);
}

gboolean effcode_model_save(const EffcodeModel *self, const char *path, GError **error)
{
    gsize n_data_bytes = 0;
    g_autoptr(GPtrArray) tensors = g_ptr_array_new();
    g_autofree char *header = write_header(self, tensors, &n_data_bytes);
    const guint64 n_header_bytes = ec_round_up(strlen(header), 8); /* aligns the tensors */

    g_autoptr(GString) bytes = g_string_sized_new(8 + n_header_bytes + n_data_bytes);
    g_string_append_len(bytes, (const char *)&n_header_bytes, sizeof n_header_bytes);
    g_string_append_printf(bytes, "%-*s", (int)n_header_bytes, header);
    for (guint i = 0; i < tensors->len; i++) {
        const EffcodeTensor *tensor = g_tree_node_value(tensors->pdata[i]);
        if (!is_finite(tensor))
            return ec_model_refuse(self, error, "was not saved: \"%s\" is not finite",
                                   (const char *)g_tree_node_key(tensors->pdata[i]));
        g_string_append_len(bytes, (const char *)tensor->data,
                            (gssize)(ec_shape_count(tensor->shape) * sizeof(float)));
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

static gboolean read_sizes(JsonNode *entry, const char *name, EffcodeShape *list)
{
    JsonNode *member = get_member(entry, name, JSON_TYPE_ARRAY);
    if (member == NULL)
        return FALSE;
    JsonArray *array = json_node_get_array(member);
    list->rank = json_array_get_length(array);
    for (guint i = 0; i < list->rank; i++) {
        JsonNode *size = json_array_get_element(array, i);
        if (i >= EFFCODE_MAX_RANK || json_node_get_value_type(size) != G_TYPE_INT64 ||
            json_node_get_int(size) < 0)
            return FALSE;
        list->sizes[i] = json_node_get_int(size);
    }
    return TRUE;
}

/* The model in the chain to which `*name` belongs, made if need be. Takes the prefixes off. */
static EffcodeModel *find_owner(EffcodeModel *self, const char **name)
{
    for (guint n = 1; n < EFFCODE_MAX_CHAIN && g_str_has_prefix(*name, INPUT_PREFIX); n++) {
        if (self->input == NULL) {
            self->input = ec_model_new(NULL);
            self->input->origin = g_strdup(self->origin);
        }
        self = self->input;
        *name += strlen(INPUT_PREFIX);
    }
    return self;
}

static gboolean check_kinds(const EffcodeModel *self, const char *kind, GError **error)
{
    for (const EffcodeModel *link = self; link != NULL; link = link->input) {
        if (effcode_model_get_string(link, "kind", error) == NULL)
            return FALSE;
    }
    return kind == NULL || ec_model_check_kind(self, kind, error);
}

static gboolean read_settings(EffcodeModel *self, JsonNode *header, GError **error)
{
    JsonNode *metadata = get_member(header, METADATA, JSON_TYPE_OBJECT);
    g_autoptr(GList) keys =
        metadata != NULL ? json_object_get_members(json_node_get_object(metadata)) : NULL;
    for (const GList *key = keys; key != NULL; key = key->next) {
        JsonNode *value = get_member(metadata, key->data, G_TYPE_STRING);
        const char *name = key->data;
        EffcodeModel *owner = find_owner(self, &name);
        if (value != NULL)
            ec_model_set_string(owner, name, json_node_get_string(value));
    }

    gsize version = 0;
    if (g_strcmp0(g_tree_lookup(self->settings, "format"), FORMAT) != 0)
        return ec_model_refuse(self, error, "was not written by effcode");
    if (!effcode_model_get_count(self, "version", 1, G_MAXINT, &version, error))
        return FALSE;
    if (version > FORMAT_VERSION)
        return ec_model_refuse(self, error,
                               "has format version %zu, and this effcode reads up to %d: "
                               "use a newer effcode",
                               version, FORMAT_VERSION);
    g_tree_remove(self->settings, "format");
    g_tree_remove(self->settings, "version");
    return TRUE;
}

typedef struct {
    const char *bytes;
    gsize size;
    gsize n_claimed; /* by the tensors so far, which may not share bytes */
} Body;

static gboolean read_tensor(EffcodeModel *self, const char *name, JsonNode *entry, Body *body,
                            GError **error)
{
    JsonNode *type = get_member(entry, "dtype", G_TYPE_STRING);
    EffcodeShape shape = {0};
    EffcodeShape span = {0};
    if (type == NULL || strcmp(json_node_get_string(type), "F32") != 0)
        return ec_model_refuse(self, error, "is damaged: \"%s\" is not float32", name);

    gsize n_bytes = sizeof(float);
    gboolean valid = read_sizes(entry, "shape", &shape) && read_sizes(entry, "data_offsets", &span);
    for (guint axis = 0; valid && axis < shape.rank; axis++)
        valid = g_size_checked_mul(&n_bytes, n_bytes, shape.sizes[axis]);
    if (!valid || span.rank != 2 || span.sizes[1] < span.sizes[0] ||
        span.sizes[1] - span.sizes[0] != n_bytes)
        return ec_model_refuse(self, error, "is damaged: \"%s\" has a false shape", name);
    if (span.sizes[1] > body->size || n_bytes > body->size - body->n_claimed)
        return ec_model_refuse(self, error, "is cut short: it ends within \"%s\"", name);

    const char *own_name = name;
    EffcodeModel *owner = find_owner(self, &own_name);
    EffcodeTensor *tensor = ec_model_add_tensor(owner, own_name, shape);
    memcpy(tensor->data, body->bytes + span.sizes[0], n_bytes);
    body->n_claimed += n_bytes;
    return is_finite(tensor) ||
           ec_model_refuse(self, error, "is damaged: \"%s\" is not finite", name);
}

static gboolean check_room(const EffcodeModel *self, gsize size, GError **error)
{
    g_autofree char *subject = g_strconcat("The model ", self->origin, NULL);
    return ec_check_memory((double)size, subject, "", error);
}

static gboolean parse(EffcodeModel *self, const char *bytes, gsize size, const char *kind,
                      GError **error)
{
    guint64 n_header_bytes = 0;
    if (size <= sizeof n_header_bytes || bytes[sizeof n_header_bytes] != '{')
        return ec_model_refuse(self, error, "is not a safetensors file");
    memcpy(&n_header_bytes, bytes, sizeof n_header_bytes);
    bytes += sizeof n_header_bytes;
    size -= sizeof n_header_bytes;
    if (n_header_bytes > size)
        return ec_model_refuse(self, error, "is cut short: it ends within its header");

    g_autoptr(JsonParser) parser = json_parser_new_immutable();
    if (n_header_bytes == 0 || n_header_bytes > MAX_HEADER_BYTES ||
        !is_shallow(bytes, n_header_bytes) ||
        !json_parser_load_from_data(parser, bytes, (gssize)n_header_bytes, NULL))
        return ec_model_refuse(self, error, "is damaged: its header cannot be read");
    JsonNode *root = json_parser_get_root(parser);
    if (!read_settings(self, root, error) || !check_kinds(self, kind, error))
        return FALSE;

    if (!check_room(self, size, error))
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
    if (body.n_claimed != body.size)
        return ec_model_refuse(self, error, "is damaged: it has bytes that belong to no tensor");
    return check_kinds(self, kind, error); /* a tensor may have lengthened the chain */
}

EffcodeModel *ec_model_parse(GBytes *bytes, const char *origin, const char *kind, GError **error)
{
    g_autoptr(EffcodeModel) self = ec_model_new(NULL);
    self->origin = g_strdup(origin);
    if (!parse(self, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), kind, error))
        return NULL;
    return g_steal_pointer(&self);
}

EffcodeModel *effcode_model_load(const char *path, const char *kind, GError **error)
{
    g_autofree char *origin = g_filename_display_name(path);
    if (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
        ec_model_refuse(&(EffcodeModel){.origin = origin}, error, "is not a regular file");
        return NULL;
    }
    GStatBuf status;
    if (g_stat(path, &status) == 0 && (double)status.st_size > EFFCODE_MAX_MODEL_BYTES) {
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_LIMIT,
                    "The model %s has %.1f GB, and the limit is %.0f GB", origin,
                    (double)status.st_size / 1e9, EFFCODE_MAX_MODEL_BYTES / 1e9);
        return NULL;
    }
    /* Mapped, so that a huge file of another sort is refused without being read. */
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, error);
    if (file == NULL)
        return NULL;
    g_autoptr(GBytes) bytes = g_mapped_file_get_bytes(file);
    return ec_model_parse(bytes, origin, kind, error);
}
