/* Loops that the compiler can vectorise, and ones that only use vector registers. */
void scale(float *restrict to, const float *restrict from)
{
    for (int i = 0; i < 4096; i++)
        to[i] += 3 * from[i];
}

void add_shorts(short *restrict to, const short *restrict from)
{
    for (int i = 0; i < 4096; i++)
        to[i] += from[i];
}

/* Each step needs the one before it. */
double recur(const double *from, long count)
{
    double x = 0;
    for (long i = 0; i < count; i++)
        x = -(x * from[i] + 1);
    return x;
}

void rows(double (*restrict to)[4096], const double *restrict from, long count)
{
    for (long row = 0; row < count; row++)
        for (int i = 0; i < 4096; i++)
            to[row][i] *= from[row];
}
