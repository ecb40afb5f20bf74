// Each function packs one generated layer, and compares several calls of it, good and bad.
#pragma once

namespace ptmobile::testing {

void CompareConvolution();
void CompareLinear();
void CompareSparseLinear();
void CompareRecurrentCell();
void CompareEmbeddingBag();

}  // namespace ptmobile::testing
