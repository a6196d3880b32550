/* A stretch of a network's input, to learn from. */
#pragma once

#include <effcode/feature.h>

typedef struct {
    EffcodeFeature *input; /* a stage's, for one or more steps */
    EffcodeFeature *sight; /* what the frame looked like, or NULL */
    gboolean follows_on;   /* from the item before */
    double seconds;
} EcLessonItem;

/* All zero is empty. */
typedef struct {
    EcLessonItem *items; /* the oldest first */
    gsize n_items;
    gsize room;
    double seconds;
    gsize bytes;
} EcLesson;

/* Takes over the item's features. */
void ec_lesson_add(EcLesson *self, EcLessonItem item);

/* Adds every `step`th item of another lesson, which keeps them too. */
void ec_lesson_add_from(EcLesson *self, const EcLesson *other, gsize step);

/* Drops the oldest items until it is within both limits, or has only one. */
void ec_lesson_trim(EcLesson *self, double seconds, gsize bytes);

void ec_lesson_clear(EcLesson *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(EcLesson, ec_lesson_clear)
