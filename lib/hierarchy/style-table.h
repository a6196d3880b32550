/* Tenenbaum and Freeman's symmetric model of a table with a vector for each style and content:
 *
 *     z[s, c] = sum_ij contents[c, i] styles[s, j] weights[i, j]
 *
 * Cells may be missing. */
#pragma once

#include <effcode/matrix64.h>

typedef struct {
    EffcodeMatrix64 cells; /* [styles, contents * dimensions] */
    const guint8 *is_seen; /* [styles, contents]; each style and each content has a cell */
    gsize n_contents;
} EcStyleTable;

typedef struct {
    EffcodeMatrix64 styles;   /* [styles, style rank], with orthonormal columns */
    EffcodeMatrix64 contents; /* [contents, content rank], the same */
    EffcodeMatrix64 weights;  /* [content rank, style rank * dimensions] */
    double error;             /* the share of the seen cells' energy that is left */
    gboolean has_converged;
} EcStyleFit;

/* It overwrites the missing cells with what the fit makes of them. A rank of 0 is chosen, and one
 * that the table cannot have is lowered. */
EcStyleFit ec_fit_styles(EcStyleTable table, gsize style_rank, gsize content_rank);
void ec_style_fit_clear(EcStyleFit *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(EcStyleFit, ec_style_fit_clear)

/* Parts samples whose style and content are both unknown, by alternating least squares. */
typedef struct EcStyleParser EcStyleParser;

/* The fit must last. */
EcStyleParser *ec_style_parser_new(const EcStyleFit *fit);
void ec_style_parser_free(EcStyleParser *self);

/* Each is one row. Any number of threads may do this at once. */
void ec_style_parser_run(const EcStyleParser *self, EffcodeMatrix sample, EffcodeMatrix content,
                         EffcodeMatrix style);
