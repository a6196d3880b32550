/* The packets of a media file's sound or pictures, and what its header says of them. */
#pragma once

#include <libavformat/avformat.h>

#include "media/media.h"

typedef struct {
    char *name; /* for messages */
    int fd;
    int read_failure; /* an errno value, or 0 */
    AVIOContext *io;
    AVFormatContext *format;
    enum AVMediaType wanted;
    AVStream *stream;
    gboolean reads_all; /* the packets of every stream */
    AVPacket *ahead;    /* the next packet, unless it is empty */
    AVDictionary *tags; /* those that describe the recording, not its encoding */

    double duration;    /* seconds, perhaps a guess; 0 if unknown */
    gboolean promised;  /* the header states `duration`, so less means truncation */
    gboolean padded;    /* the last frame is padded past `duration` */
    gboolean unstamped; /* timestamps are mere counts of the packets that were found */
    gboolean numbered;  /* frames count from 0, and a damaged one takes the next good one's stamp */
    gboolean lacks_end; /* the file is known to have been cut short */
} Container;

/* `path` is a file's name, never a URL; "-" is standard input. Nothing else is opened, whatever
 * the file refers to. With `rewinds`, a pipe is first copied to a temporary file without a name. */
Container *container_open(const char *path, gboolean rewinds, GError **error);

/* Takes the descriptor, even on failure. `wanted` is AVMEDIA_TYPE_AUDIO or _VIDEO, or _UNKNOWN for
 * pictures if there are any and else sound. */
Container *container_new(int fd, const char *name, enum AVMediaType wanted, GError **error);

/* Whether `stream` holds pictures that have no time. */
gboolean container_has_stills(const Container *self);

/* Frames a second, or 0 if that is not known. */
AVRational container_get_rate(const Container *self);

/* How many frames the header leads one to expect, or 0. */
double container_count_frames(const Container *self);

/* Adds the tags that stay true when a recording is processed and stored anew. */
void container_copy_tags(AVDictionary **to, const AVDictionary *from);

/* Makes container_read() give the packets of the other streams too. */
void container_read_all(Container *self);

/* Fails if the file could not be read at some point. */
gboolean container_check_reads(const Container *self, GError **error);

/* Goes back to the first packet, if `io` is seekable. Only `name` and `tags` stay where they are.
 */
gboolean container_rewind(Container *self, GError **error);

void container_free(Container *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Container, container_free)

/* A decoder for `stream`. 0 threads is one per core. */
AVCodecContext *container_open_codec(const Container *self, guint n_threads, GError **error);

/* Reads the next packet of `stream`. Returns FALSE at the end, or with `read_failure` set. */
gboolean container_read(Container *self, AVPacket *packet);

/* Whether no packet is left. It reads one ahead to find out. */
gboolean container_is_exhausted(Container *self);
