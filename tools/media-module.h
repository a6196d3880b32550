/* All that needs FFmpeg is in a module, which is loaded when it is first wanted. FFmpeg brings some
 * 130 libraries, and linking them takes longer than most work on arrays does. */
#pragma once

#include "source/reader.h"

typedef struct {
    gboolean (*separate)(int argc, char **argv, GError **error);
    gboolean (*filter)(int argc, char **argv, GError **error);
    Reader *(*open_reader)(int fd, const char *name, const SourceOptions *options, GError **error);
} MediaModule;

/* Any thread may call it. */
const MediaModule *media_module_load(GError **error);

/* In the module. */
const MediaModule *media_module_start(void);
gboolean separate_run(int argc, char **argv, GError **error);
gboolean filter_run(int argc, char **argv, GError **error);
Reader *reader_open_media(int fd, const char *name, const SourceOptions *options, GError **error);
