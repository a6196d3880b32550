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

static gboolean has_clash(GStrv stems, guint index)
{
    g_autofree char *key = make_key(stems[index]);
    for (guint i = 0; stems[i] != NULL; i++) {
        g_autofree char *other = make_key(stems[i]);
        if (i != index && g_str_equal(key, other))
            return TRUE;
    }
    return FALSE;
}

GStrv name_distinct_stems(const char *const *inputs)
{
    const guint count = g_strv_length((char **)inputs);
    GStrv stems = g_new0(char *, count + 1);
    for (guint i = 0; i < count; i++)
        stems[i] = name_stem(inputs[i]);

    /* Numbered stems differ from each other, but may meet another that has no number yet. */
    for (gboolean again = TRUE; again;) {
        g_auto(GStrv) before = g_strdupv(stems);
        again = FALSE;
        for (guint i = 0; i < count; i++) {
            if (!has_clash(before, i))
                continue;
            g_free(stems[i]);
            stems[i] = g_strdup_printf("%s-%u", before[i], i);
            again = TRUE;
        }
    }
    return stems;
}
