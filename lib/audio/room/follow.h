/* Follows talkers who move, with filters of their own for short pieces of a lesson. */
#pragma once

#include "audio/lesson.h"
#include "audio/room/refine.h"

/* Appends cues for the used part of the lesson. Each piece gets the filters of `whole`, which were
 * refined on all of the scene, unless its own separate it clearly better. */
void ec_follow(const EcScene *scene, const EcLesson *lesson, const EcRefined *whole,
               const EcRefinement *how, GArray *cues);

/* Whether the scene's last `n_frames` separate much better by themselves than under `whole`. */
gboolean ec_has_moved(const EcScene *scene, gsize n_frames, const EcRefined *whole,
                      const EcRefinement *how);
