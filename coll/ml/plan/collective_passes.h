// The passes of each collective. With L ranks on a host in R rows, n is a piece's bytes.
//
//   bcast           One pass: the root writes n, and each rank reads n.
//   scatter         The same, and each reads its block.
//   reduce, allreduce   One to three. A rank writes and reads about n within its row, and then n
//   for the
//                   result. A barrier is an allreduce of one byte.
//   reduce_scatter  Two, of which the second reads R times a rank's own block.
//   gather, allgather   One, in which a rank writes its block. Small blocks are first collected by
//   rows. alltoall        One. Small blocks are first sorted by rows.
//
// Between hosts, the rounds of network_rounds.h come before the last pass.
#pragma once

#include "coll/ml/plan/piece_plan.h"

namespace tutti::core {

void PlanPasses(PiecePlanner& planner);
void PlanAlltoall(PiecePlanner& planner);

}  // namespace tutti::core
