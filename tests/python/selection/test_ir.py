"""What the indexer reads from a file's LLVM IR."""

from dev.indexer.ir import INITIALISER, summarise

IR = r"""
@.tag = private unnamed_addr constant [9 x i8] c"add_stub\00", align 1
@.name = private unnamed_addr constant [10 x i8] c"aten::cos\00", align 1
@.lapack = private unnamed_addr constant [30 x i8] c"svd: LAPACK library not found\00", align 1
@.schema = private unnamed_addr constant [23 x i8] c"my::op(Tensor x) -> ()\00", align 1
@.class = private unnamed_addr constant [9 x i8] c"my.Queue\00", align 1
@table = internal constant [1 x ptr] [ptr @through_data], align 8
@outside = external global i32, align 4
@llvm.global_ctors = appending global [1 x { i32, ptr }] [{ i32, ptr } { i32 1, ptr @start }]

define void @kernel() {
  call void @private_helper()
  call void @sibling()
  ret void
}

define internal void @private_helper() {
  call void @inline_helper(ptr @table, ptr @outside)
  call void @private_helper()
  call void @llvm.trap()
  ret void
}

define linkonce_odr void @inline_helper(ptr %a, ptr %b) {
  call void @_ZN8ptmobile8internal11RecordDtypeEPKci(ptr @.tag, i32 6)
  ret void
}

define void @sibling() {
  call i32 @_ZN2at15get_num_threadsEv()
  call void @findSchemaOrThrow(ptr @.name)
  call void @fail(ptr @.lapack)
  ret void
}

define linkonce_odr void @_ZN2at12parallel_forEv() {
  call i32 @_ZN2at15get_num_threadsEv()
  ret void
}

define void @parallel() {
  call void @_ZN2at12parallel_forEv()
  call void @print(ptr @.name)
  ret void
}

define internal void @start() {
  call void @before_any_mark()
  call void @pt_mark_operator(ptr @.schema)
  call void @register(ptr @kernel)
  call void @pt_mark_class(ptr @.class)
  call void @register_class()
  ret void
}
"""
SUMMARY = summarise(IR)
SYMBOLS = SUMMARY["symbols"]


def test_only_what_other_files_can_name_is_a_symbol():
    marked = {"operator my::op", "class my.Queue"}
    assert set(SYMBOLS) == {"kernel", "sibling", "parallel", INITIALISER, *marked}


def test_private_and_inline_code_and_data_fold_into_their_users():
    calls = [call for call in SYMBOLS["kernel"]["calls"] if "RecordDtype" not in call]
    assert calls == ["outside", "sibling", "through_data"]
    assert SYMBOLS["kernel"]["tags"] == ["add_stub"]
    assert SUMMARY["inline_tags"] == {"inline_helper": ["add_stub"]}


def test_facts_stay_with_the_symbol_that_has_them():
    def facts(name):
        return [SYMBOLS[name][key] for key in ("asks_machine", "needs_lapack", "lookups")]

    assert facts("sibling") == [True, True, ["aten::cos"]]
    assert facts("kernel") == facts("parallel") == [False, False, []]


def test_a_registration_owns_what_follows_its_mark():
    assert SYMBOLS[INITIALISER]["calls"] == ["before_any_mark"]
    assert SYMBOLS["operator my::op"]["calls"] == ["kernel", "register"]
    assert SYMBOLS["class my.Queue"]["calls"] == ["register_class"]
    assert SUMMARY["schemas"] == {"my::op": "my::op(Tensor x) -> ()"}
