/* One file of a source. The functions that open one take the descriptor, even on failure. */
#pragma once

#include <effcode/npy.h>

#include "source/source.h"

typedef struct Reader Reader;

struct Reader {
    SourceInfo info; /* for samples, `frame_rate` is that of the samples */
    /* For pictures and features: the next frame, or NULL at the end. */
    gboolean (*read_frame)(Reader *self, EffcodeFrame **frame, GError **error);
    /* For samples: `count` rows of floats, and fewer only at the end. */
    GBytes *(*read_rows)(Reader *self, gsize count, GError **error);
    void (*free)(Reader *self);
};

Reader *reader_open_array(int fd, const char *name, const SourceOptions *options, GError **error);
Reader *reader_open_labels(int fd, const char *name, gboolean has_pairs, GError **error);
Reader *reader_open_sparse(const char *folder, const SourceOptions *options, GError **error);

static inline void reader_free(Reader *self)
{
    self->free(self);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reader, reader_free)

/* Sets an error that reads "'NAME' " and then the formatted text. Returns NULL. */
gpointer reader_refuse(const char *name, GError **error, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* The name of a stored feature; interned. A guess is told on the console. */
const char *reader_name_feature(const char *name, gsize n_channels, const SourceOptions *options);

/* A frame with no picture, of the size of the feature, which it takes. */
EffcodeFrame *reader_wrap_feature(EffcodeFeature *feature, gint64 time);
