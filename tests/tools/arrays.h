/* Arrays and small films in the sandbox. */
#pragma once

#include <effcode/npy.h>

#define FILM_FRAMES 6
#define FILM_ROWS 24
#define FILM_COLUMNS 32

/* Grey blobs that drift. */
typedef struct {
    guint8 pixels[FILM_FRAMES][FILM_ROWS][FILM_COLUMNS];
} Film;

/* Also saves it as film.y4m, at 30 frames a second. */
const Film *save_film(void);

void save_array(const char *name, EffcodeNpyType type, EffcodeShape shape, gconstpointer values);

/* Its floats. It must have that shape. */
GBytes *load_array(const char *name, EffcodeShape shape);

/* The largest difference between two arrays of one shape, of which the first is not all zero. */
double compare_arrays(const char *name, const char *other);
