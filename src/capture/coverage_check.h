/* Compares what a live source samples with the CPU time that its target uses. */
#pragma once

#include "capture/source.h"
#include "capture/target/scope.h"

/* A source with the records of `inner`, and a RECORD_COVERAGE now and then and at the end. It takes
 * `inner`, and borrows the scope. Whole CPUs are sampled without a break, and other events do not
 * tell of time, so for those it returns `inner` itself. */
struct source *coverage_check(struct source *inner, const struct scope *scope);
