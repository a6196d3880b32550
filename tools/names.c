#include "names.h"

#include <string.h>

const char *name_extension(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot != NULL && strchr(dot, G_DIR_SEPARATOR) == NULL ? dot : "";
}

gboolean name_has_extension(const char *name, const char *extension)
{
    return g_ascii_strcasecmp(name_extension(name), extension) == 0;
}

char *name_stem(const char *input)
{
    char *base = g_path_get_basename(g_str_equal(input, "-") ? "stdin" : input);
    if (name_extension(base) != base)
        base[strlen(base) - strlen(name_extension(base))] = '\0';
    return base;
}

/* Names that are alike to a file system which ignores case have the same key. */
static char *make_key(const char *stem)
{
    g_autofree char *text = g_utf8_make_valid(stem, -1);
    return g_utf8_casefold(text, -1);
}

/* Each key, and whether several of the stems have it. */
static GHashTable *find_clashes(GStrv stems)
{
    GHashTable *clashes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (; *stems != NULL; stems++) {
        char *key = make_key(*stems);
        g_hash_table_insert(clashes, key, GINT_TO_POINTER(g_hash_table_contains(clashes, key)));
    }
    return clashes;
}

GStrv name_distinct_stems(const char *const *inputs)
{
    const guint count = g_strv_length((char **)inputs);
    GStrv stems = g_new0(char *, count + 1);
    for (guint i = 0; i < count; i++)
        stems[i] = name_stem(inputs[i]);

    /* Numbered stems differ from each other, but may meet another that has no number yet. */
    for (gboolean again = TRUE; again;) {
        g_autoptr(GHashTable) clashes = find_clashes(stems);
        again = FALSE;
        for (guint i = 0; i < count; i++) {
            g_autofree char *key = make_key(stems[i]);
            if (g_hash_table_lookup(clashes, key) == NULL)
                continue;
            g_autofree char *before = stems[i];
            stems[i] = g_strdup_printf("%s-%u", before, i);
            again = TRUE;
        }
    }
    return stems;
}
