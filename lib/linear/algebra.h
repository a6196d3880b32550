/* Dense linear algebra in doubles, by OpenBLAS and LAPACK. A function that returns a matrix
 * allocates it. Matrices may have no rows or no columns. */
#pragma once

#include <effcode/matrix64.h>

/* Element (r, c), to read or to assign. */
#define EC_AT(matrix, r, c) (effcode_matrix64_row(matrix, r)[c])

/* Frees `*matrix` and puts `value`, which it now owns, in its place. */
void ec_replace(EffcodeMatrix64 *matrix, EffcodeMatrix64 value);

gboolean ec_all_finite(EffcodeMatrix64 matrix);

/* The sum of the products of corresponding elements. */
double ec_inner(EffcodeMatrix64 a, EffcodeMatrix64 b);

/* In place: matrix *= factor, and to += factor * from. */
void ec_scale(EffcodeMatrix64 matrix, double factor);
void ec_add_scaled(EffcodeMatrix64 to, double factor, EffcodeMatrix64 from);

double ec_trace(EffcodeMatrix64 square);
void ec_add_to_diagonal(EffcodeMatrix64 square, double value);

/* square += factor * vector vector^T */
void ec_add_outer(EffcodeMatrix64 square, double factor, const double *vector);

/* The covariance of the rows about their mean. `weights` has one for each, or is NULL. */
EffcodeMatrix64 ec_covariance_of_rows(EffcodeMatrix64 rows, const double *weights);

/* Negates each row whose largest element is negative. */
void ec_fix_signs(EffcodeMatrix64 matrix);

/* Gives each row that is not zero unit length. */
void ec_normalise_rows(EffcodeMatrix64 matrix);

EffcodeMatrix64 ec_transposed(EffcodeMatrix64 matrix);

/* a b, and a b^T. */
EffcodeMatrix64 ec_product(EffcodeMatrix64 a, EffcodeMatrix64 b);
EffcodeMatrix64 ec_product_transposed(EffcodeMatrix64 a, EffcodeMatrix64 b);

/* The symmetric part of filters covariance filters^T: the covariance of the filters' outputs. */
EffcodeMatrix64 ec_congruence(EffcodeMatrix64 filters, EffcodeMatrix64 covariance);

/* log |det|, which is -INFINITY for a singular matrix. */
double ec_log_determinant(EffcodeMatrix64 square);

/* Zeros, if there is no inverse. */
EffcodeMatrix64 ec_inverse(EffcodeMatrix64 square);

/* b a^-1 for a positive definite `a`; zeros if it is not. */
EffcodeMatrix64 ec_divided(EffcodeMatrix64 b, EffcodeMatrix64 a);

/* The nearest matrix with orthonormal rows or columns, whichever are fewer: U V^T of the SVD. */
EffcodeMatrix64 ec_orthonormalised(EffcodeMatrix64 matrix);

/* The eigenvectors as rows, each with its largest element positive, and their `values`, the largest
 * first. All are zero if the matrix is not finite. */
EffcodeMatrix64 ec_eigenvectors(EffcodeMatrix64 symmetric, double *values);

/* The first `vectors.rows` solutions of a w = value b w, the largest first, with w^T b w = 1. It
 * overwrites `a` and `b`. It fails unless every eigenvalue of `b` is above `floor`, and may fail if
 * one is within a factor of sqrt(size) of that. */
gboolean ec_solve_definite(EffcodeMatrix64 a, EffcodeMatrix64 b, double floor,
                           EffcodeMatrix64 vectors, double *values);
