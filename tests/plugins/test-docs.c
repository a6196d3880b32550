/* The manual against the product: its tables of properties, and the lines that it says to type. */
#include "common.h"
#include "support/shell.h"
#include "video.h"

#define TABLE_HEAD "| Property | Default |"

static GPtrArray *pages; /* of paths */

static void list_pages(void)
{
    g_autoptr(GDir) folder = g_dir_open(SOURCE_PATH "/docs", 0, NULL);
    pages = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(pages, g_strdup(SOURCE_PATH "/README.md"));
    for (const char *name; (name = g_dir_read_name(folder)) != NULL;) {
        if (g_str_has_suffix(name, ".md"))
            g_ptr_array_add(pages, g_build_filename(SOURCE_PATH "/docs", name, NULL));
    }
}

/* A line that ends in a backslash is joined with the next. */
static GStrv read_lines(const char *path)
{
    g_autofree char *text = NULL;
    g_assert_true(g_file_get_contents(path, &text, NULL, NULL));
    g_autoptr(GString) joined = g_string_new(text);
    g_string_replace(joined, "\\\n", "", 0);
    return g_strsplit(joined->str, "\n", 0);
}

/* Tables. Each follows a comment that says whose it is: <!-- properties: audioseparate -->, with
 * the names of elements, or "layers" for all the video filters and analysers. */

static gboolean is_for(const char *comment, const char *element)
{
    g_auto(GStrv) words = g_strsplit(comment, " ", 0);
    return g_strv_contains((const char *const *)words, element) ||
           (g_strv_contains((const char *const *)words, "layers") &&
            test_get_kind(element) != NULL);
}

/* A row may be for several properties, with one default for all or one for each. */
static void read_row(const char *row, GHashTable *defaults)
{
    g_auto(GStrv) cells = g_regex_split_simple(" *\\| *", row, 0, 0);
    g_auto(GStrv) names = g_strsplit(cells[1], ", ", 0);
    g_auto(GStrv) values = g_strsplit(cells[2], ", ", (int)g_strv_length(names));
    for (guint i = 0; names[i] != NULL; i++)
        g_hash_table_insert(defaults, g_strstrip(g_strdelimit(g_strdup(names[i]), "`", ' ')),
                            g_strdup(i < g_strv_length(values) ? values[i] : cells[2]));
}

/* Each property's name to its default, as the tables have them. */
static GHashTable *read_tables(const char *element)
{
    GHashTable *defaults = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (guint p = 0; p < pages->len; p++) {
        g_auto(GStrv) lines = read_lines(pages->pdata[p]);
        for (char **line = lines; *line != NULL; line++) {
            if (!g_str_has_prefix(*line, TABLE_HEAD))
                continue;
            if (!g_str_has_prefix(line[-1], "<!-- properties: "))
                g_test_fail_printf("A table in %s lacks its comment", (char *)pages->pdata[p]);
            for (char **row = line + 2; is_for(line[-1], element) && **row == '|'; row++)
                read_row(*row, defaults);
        }
    }
    return defaults;
}

/* Words may stand for what is unset, and "the element's" for a default that its own page gives. */
static gboolean describes(const char *text, const GValue *value)
{
    g_autofree char *plain = g_strstrip(g_strdelimit(g_strdup(text), "`", ' '));
    g_auto(GValue) stated = G_VALUE_INIT;
    if (g_str_equal(text, "the element's"))
        return TRUE;
    if (GST_VALUE_HOLDS_ARRAY(value))
        return gst_value_array_get_size(value) == 0 && *text != '`';
    if (G_VALUE_HOLDS_STRING(value) && g_value_get_string(value) == NULL)
        return *text != '`';
    return gst_value_deserialize(g_value_init(&stated, G_VALUE_TYPE(value)), plain) &&
           gst_value_compare(&stated, value) == GST_VALUE_EQUAL;
}

static void test_properties(gconstpointer name)
{
    g_autoptr(GstElement) element = gst_object_ref_sink(gst_element_factory_make(name, NULL));
    g_autoptr(GPtrArray) specs = test_list_properties(element);
    g_autoptr(GHashTable) defaults = read_tables(name);
    g_autoptr(GString) faults = g_string_new("");
    for (guint i = 0; i < specs->len; i++) {
        const char *property = G_PARAM_SPEC(specs->pdata[i])->name;
        const char *stated = g_hash_table_lookup(defaults, property);
        g_auto(GValue) value = G_VALUE_INIT;
        g_object_get_property(G_OBJECT(element), property, &value);
        g_autofree char *real = gst_value_serialize(&value);
        if (stated == NULL || !describes(stated, &value))
            g_string_append_printf(faults, "%s is %s, not %s; ", property, real,
                                   stated != NULL ? stated : "absent");
        g_hash_table_remove(defaults, property);
    }
    g_autoptr(GList) extras = g_hash_table_get_keys(defaults);
    for (const GList *extra = extras; extra != NULL; extra = extra->next)
        g_string_append_printf(faults, "there is no %s; ", (char *)extra->data);
    if (faults->len > 0)
        g_test_fail_printf("%s", faults->str);
}

/* Lines. Those of a page run in order, in a folder of stand-ins for the files that they name. */

/* Patterns and their replacements: for devices, for what "..." leaves out, and to be quick. */
static const char *const rewrites[][2] = {
    {"^(\\$ |    )?(build/tools/)?", ""},
    {"^(gst-launch-1.0 )?\\.\\.\\. !", "gst-launch-1.0 filesrc location=array.wav ! wavparse !"},
    {"! \\.\\.\\.", "! fakesink"},
    {"(v4l2src|videotestsrc)( num-buffers=\\d+)?", "videotestsrc num-buffers=3 horizontal-speed=1"},
    {"(autovideo|ximage|autoaudio|pulse)sink", "fakesink"},
    {"(effcode (learn ica|compare) .*--patch-size) \\d+", "\\1 3"},
    {"patchbasis ", "patchbasis patch-size=4 "},
    {"(effcode learn (sparse|variance|bilinear) [^|#]*)", "\\1 --steps 2 "},
};

static char *rewrite(const char *line)
{
    char *text = g_strdup(line);
    for (gsize i = 0; i < G_N_ELEMENTS(rewrites); i++) {
        g_autoptr(GRegex) pattern = g_regex_new(rewrites[i][0], 0, 0, NULL);
        g_autofree char *old = text;
        text = g_regex_replace(pattern, old, -1, 0, rewrites[i][1], 0, NULL);
    }
    return text;
}

static void test_lines(void)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    test_enter_folder();
    g_assert_cmpint(
        test_shell("mkdir stock && cd stock && " SOURCE_PATH "/tests/plugins/make-stand-ins 2>&1"),
        ==, 0);
    for (guint p = 0; p < pages->len; p++) {
        g_auto(GStrv) lines = read_lines(pages->pdata[p]);
        gboolean is_in_block = FALSE;
        RUN("cp -r stock %u", p);
        for (char **line = lines; *line != NULL; line++) {
            is_in_block ^= g_str_has_prefix(*line, "```");
            g_autofree char *command = rewrite(*line);
            const gboolean is_launch = g_str_has_prefix(command, "gst-launch-1.0 ");
            if (!(is_in_block || g_str_has_prefix(*line, "    ")) ||
                !(is_launch || g_str_has_prefix(command, "effcode ")) ||
                (is_launch && !g_hash_table_add(seen, g_strdup(command))))
                continue;
            if (test_shell(
                    "cd %u; exec 2>&1; PATH=$EFFCODE_BUILD/tools:$PATH; export GST_PLUGIN_PATH="
                    "$EFFCODE_BUILD/plugins; %s",
                    p, command) != 0)
                g_test_fail_printf("%s: %s", (char *)pages->pdata[p], *line);
        }
    }
    g_assert_cmpuint(g_hash_table_size(seen), >, 0);
}

int main(int argc, char **argv)
{
    test_plugins_init(&argc, &argv);
    list_pages();
    for (const char *const *element = test_list_elements(); *element != NULL; element++) {
        g_autofree char *path = g_strconcat("/docs/properties/", *element, NULL);
        g_test_add_data_func(path, *element, test_properties);
    }
    g_test_add_func("/docs/lines", test_lines);
    return g_test_run();
}
