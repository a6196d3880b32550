#include "slow/lesson.h"

#include <string.h>

static gsize count_bytes(const EffcodeFeature *feature)
{
    return feature != NULL ? sizeof *feature + g_bytes_get_size(feature->bytes) : 0;
}

static void clear_item(EcLessonItem *item)
{
    effcode_feature_unref(item->input);
    g_clear_pointer(&item->sight, effcode_feature_unref);
}

void ec_lesson_add(EcLesson *self, EcLessonItem item)
{
    if (self->n_items == self->room) {
        self->room = 2 * self->room + 1;
        self->items = g_renew(EcLessonItem, self->items, self->room);
    }
    self->items[self->n_items++] = item;
    self->seconds += item.seconds;
    self->bytes += count_bytes(item.input) + count_bytes(item.sight);
}

void ec_lesson_add_from(EcLesson *self, const EcLesson *other, gsize step)
{
    for (gsize i = 0; i < other->n_items; i += step) {
        EcLessonItem item = other->items[i];
        item.input = effcode_feature_ref(item.input);
        item.sight = item.sight != NULL ? effcode_feature_ref(item.sight) : NULL;
        ec_lesson_add(self, item);
    }
}

void ec_lesson_trim(EcLesson *self, double seconds, gsize bytes)
{
    gsize n = 0;
    for (; n + 1 < self->n_items && (self->seconds > seconds || self->bytes > bytes); n++) {
        self->seconds -= self->items[n].seconds;
        self->bytes -= count_bytes(self->items[n].input) + count_bytes(self->items[n].sight);
        clear_item(&self->items[n]);
    }
    self->n_items -= n;
    if (n > 0)
        memmove(self->items, self->items + n, self->n_items * sizeof *self->items);
}

void ec_lesson_clear(EcLesson *self)
{
    for (gsize i = 0; i < self->n_items; i++)
        clear_item(&self->items[i]);
    g_free(self->items);
    *self = (EcLesson){0};
}
