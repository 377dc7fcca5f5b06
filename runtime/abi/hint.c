#include "runtime/abi/hint.h"

int ndt_hint_score(ndt_type_hint hint, ndt_dtype dtype, bool is_scalar) {
    static const ndt_dtype preference[] = {NDT_BOOL, NDT_U8,  NDT_I8,  NDT_U16, NDT_I16, NDT_BF16, NDT_F16,
                                           NDT_U32,  NDT_U64, NDT_I32, NDT_F32, NDT_I64, NDT_F64};
    if (hint.dtype == NDT_STRUCT || dtype == NDT_STRUCT || (hint.is_number && !is_scalar)) return 0;
    if (dtype == hint.dtype) return !hint.exact ? 100 : hint.is_number ? 1000 : 1000000;
    int rank = 0;
    while (preference[rank] != dtype) rank++;
    return rank + ((ndt_dtypes[dtype].kind == 'f') == (ndt_dtypes[hint.dtype].kind == 'f') ? 50 : 0);
}
