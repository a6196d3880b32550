/* Writes pictures as a .npy array. */
#pragma once

#include "output.h"
#include "source/source.h"

typedef struct ImageStack ImageStack;

/* The array is stored `like` that one, but has no alpha, and is float32 unless that had bytes with
 * white at 255. For pictures from no array it is [frames, rows, columns], with a last axis of 3 for
 * colour, of float32 with white at 1. `output` must outlive it. */
ImageStack *image_stack_new(const Output *output, const StoredImages *like);
void image_stack_free(ImageStack *self);

gboolean image_stack_add(ImageStack *self, const EffcodeFrame *frame, GError **error);

/* Completes the file, which has at least one picture. */
gboolean image_stack_finish(ImageStack *self, GError **error);
