/* Writes one feature of a stream, frame by frame. The end of the path, in any letter case, chooses
 * the form:
 *
 *     X.csv   a row for each frame: its time, then its floats
 *     X.csr   a folder with the nonzero floats as a compressed sparse row matrix, a row for each
 *             frame: data.npy, indices.npy and indptr.npy; then times.npy, and shape.npy, which is
 *             (rows, columns, channels)
 *     X.npy   or any other: float32 [frames, rows, columns, channels], beside X.times.npy
 *
 * Times are float64 seconds, and NaN where they are unknown. Whenever the process ends, and after a
 * failure too, the .npy files are valid and hold the frames that were added.
 *
 * Thread safety: one thread at a time per writer. */
#pragma once

#include <effcode/feature.h>

G_BEGIN_DECLS

typedef struct EffcodeFeatureFile EffcodeFeatureFile;

/* Whether effcode_feature_file_new() would accept these. It writes nothing. */
EFFCODE_API gboolean effcode_feature_file_check(const char *path, gboolean overwrite,
                                                GError **error);

/* For features of the name and shape of `like`, which is not added yet. */
EFFCODE_API EffcodeFeatureFile *effcode_feature_file_new(const char *path,
                                                         const EffcodeFeature *like,
                                                         gboolean overwrite, GError **error);

/* Says where to write one of the files, or fails with NULL. */
typedef const char *(*EffcodeFilePlacer)(const char *name, gpointer data, GError **error);

/* The same, for a caller that sees to files that are there, and moves the new ones into place. */
EFFCODE_API EffcodeFeatureFile *effcode_feature_file_new_at(const char *path,
                                                            const EffcodeFeature *like,
                                                            EffcodeFilePlacer place, gpointer data,
                                                            GError **error);

/* Whether the feature has the file's shape. Any other is refused. */
EFFCODE_API gboolean effcode_feature_file_takes(const EffcodeFeatureFile *self,
                                                const EffcodeFeature *feature);

EFFCODE_API gboolean effcode_feature_file_add(EffcodeFeatureFile *self,
                                              const EffcodeFeature *feature, double seconds,
                                              GError **error);

/* Closes the files, which is when some file systems tell of a failed write, and frees the writer.
 */
EFFCODE_API gboolean effcode_feature_file_close(EffcodeFeatureFile *self, GError **error);

G_END_DECLS
