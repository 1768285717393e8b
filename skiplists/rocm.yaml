# yaml-language-server: $schema=../runner/table/schema.json
#
# Known failures of PyTorch 2.12 and later on ROCm.
#
# The facts (which tests, and how they go wrong) come from ROCm/TheRock (MIT licence,
# Copyright Advanced Micro Devices, Inc.), external-builds/pytorch/skip_tests/pytorch_2.12.py.
#
# This table was not verified on AMD hardware. Files and classes come from the comments in that
# list and from reading PyTorch's source. They are model-labelled, as is each `expect`:
#   pass  the comment reports an XPASS
#   fail  a plain failure in a known class; `error` only where the comment quotes the message
#   skip  a crash, hang or timeout, or a test whose class or cause is unknown
version: 1
when: {platform: rocm, torch: ">=2.12"}
entries:
  # --- Marked as expected failures in PyTorch, but passing on ROCm ---

  - reason: These while_loop models work with stack allocation, although marked as failing
    expect: pass
    tests:
      - inductor/test_aot_inductor_arrayref.py::AOTInductorTestABICompatibleCpuWithStackAllocation::test_while_loop_with_mixed_device_dynamic_False_cpu_with_stack_allocation
      - inductor/test_aot_inductor_arrayref.py::AOTInductorTestABICompatibleCpuWithStackAllocation::test_while_loop_with_mixed_device_dynamic_True_cpu_with_stack_allocation
      - inductor/test_aot_inductor_arrayref.py::AOTInductorTestABICompatibleCpuWithStackAllocation::test_while_loop_with_pytree_inputs_cpu_with_stack_allocation

  - reason: These operators meet the reference under Inductor, although marked as failing
    expect: pass
    tests:
      - inductor/test_torchinductor_opinfo_properties.py::TestOpInfoPropertiesCUDA::test_binary_ufunc_numerical_fmod_backend_inductor_default_cuda_float32
      - inductor/test_torchinductor_opinfo_properties.py::TestOpInfoPropertiesCUDA::test_binary_ufunc_numerical_remainder_backend_inductor_default_cuda_bfloat16
      - inductor/test_torchinductor_opinfo_properties.py::TestOpInfoPropertiesCUDA::test_binary_ufunc_numerical_remainder_backend_inductor_default_cuda_float16
      - inductor/test_torchinductor_opinfo_properties.py::TestOpInfoPropertiesCUDA::test_binary_ufunc_numerical_remainder_backend_inductor_default_cuda_float32
      - inductor/test_torchinductor_opinfo_properties.py::TestOpInfoPropertiesCUDA::test_binary_ufunc_numerical_remainder_backend_inductor_numerics_cuda_bfloat16
      - inductor/test_torchinductor_opinfo_properties.py::TestOpInfoPropertiesCUDA::test_binary_ufunc_numerical_remainder_backend_inductor_numerics_cuda_float16
      - inductor/test_torchinductor_opinfo_properties.py::TestOpInfoPropertiesCUDA::test_binary_ufunc_numerical_remainder_backend_inductor_numerics_cuda_float32
      - inductor/test_torchinductor_opinfo_properties.py::TestOpInfoPropertiesCUDA::test_eager_equivalence_reciprocal_backend_inductor_default_cuda_float32
      - inductor/test_torchinductor_opinfo_properties.py::TestOpInfoPropertiesCUDA::test_eager_equivalence_remainder_backend_inductor_default_cuda_bfloat16
      - inductor/test_torchinductor_opinfo_properties.py::TestOpInfoPropertiesCUDA::test_eager_equivalence_remainder_backend_inductor_default_cuda_float16
      - inductor/test_torchinductor_opinfo_properties.py::TestOpInfoPropertiesCUDA::test_eager_equivalence_remainder_backend_inductor_numerics_cuda_bfloat16
      - inductor/test_torchinductor_opinfo_properties.py::TestOpInfoPropertiesCUDA::test_eager_equivalence_remainder_backend_inductor_numerics_cuda_float16
      - inductor/test_torchinductor_opinfo_properties.py::TestOpInfoPropertiesCUDA::test_eager_equivalence_remainder_backend_inductor_numerics_cuda_float32
      - inductor/test_torchinductor_opinfo_properties.py::TestOpInfoPropertiesCUDA::test_unary_ufunc_numerical_exp2_backend_inductor_default_cuda_bfloat16
      - inductor/test_torchinductor_opinfo_properties.py::TestOpInfoPropertiesCUDA::test_unary_ufunc_numerical_exp2_backend_inductor_default_cuda_float32

  # --- Wrong numbers ---

  - reason: CTC loss is off by about 2e-4 (relative), where 1.3e-6 is allowed
    expect: fail
    error: "Scalars are not close"
    tests:
      - test_nn.py::TestNNDeviceTypeCUDA::test_CTCLoss_cudnn_cuda

  - reason: The CTCLoss module gives a loss that differs from the reference
    expect: fail
    tests:
      - test_modules.py::TestModuleCUDA::test_cpu_gpu_parity_nn_CTCLoss_cuda_float32
      - test_modules.py::TestModuleCUDA::test_forward_nn_CTCLoss_cuda_float32

  - reason: The float32 gradient of conv3d is outside the tolerance
    expect: fail
    tests:
      - functorch/test_ops.py::TestOperatorsCUDA::test_grad_nn_functional_conv3d_cuda_float32

  - reason: Depthwise convolution on DTensors gives a value that differs from the reference
    expect: fail
    tests:
      - distributed/tensor/test_convolution_ops.py::DistConvolutionOpsTest::test_depthwise_convolution

  - reason: Inductor's result for these operators differs from eager mode's
    expect: fail
    tests:
      - inductor/test_torchinductor_opinfo_properties.py::TestOpInfoPropertiesCUDA::test_eager_equivalence_exp_backend_inductor_default_cuda_float32
      - inductor/test_torchinductor_opinfo_properties.py::TestOpInfoPropertiesCUDA::test_eager_equivalence_log10_backend_inductor_default_cuda_float32
      - inductor/test_torchinductor_opinfo_properties.py::TestOpInfoPropertiesCUDA::test_eager_equivalence_log1p_backend_inductor_default_cuda_float32
      - inductor/test_torchinductor_opinfo_properties.py::TestOpInfoPropertiesCUDA::test_eager_equivalence_log_backend_inductor_default_cuda_float16
      - inductor/test_torchinductor_opinfo_properties.py::TestOpInfoPropertiesCUDA::test_eager_equivalence_log_backend_inductor_default_cuda_float32
      - inductor/test_torchinductor_opinfo_properties.py::TestOpInfoPropertiesCUDA::test_eager_equivalence_rsqrt_backend_inductor_default_cuda_float32
      - inductor/test_torchinductor_opinfo_properties.py::TestOpInfoPropertiesCUDA::test_eager_equivalence_rsqrt_backend_inductor_numerics_cuda_float32
      - inductor/test_torchinductor_opinfo_properties.py::TestOpInfoPropertiesCUDA::test_eager_equivalence_tanh_backend_inductor_default_cuda_float32

  - reason: Inductor's result for these unary operators is outside the tolerance
    expect: fail
    tests:
      - inductor/test_torchinductor_opinfo_properties.py::TestOpInfoPropertiesCUDA::test_unary_ufunc_numerical_cos_backend_inductor_default_cuda_float32
      - inductor/test_torchinductor_opinfo_properties.py::TestOpInfoPropertiesCUDA::test_unary_ufunc_numerical_exp_backend_inductor_default_cuda_float32
      - inductor/test_torchinductor_opinfo_properties.py::TestOpInfoPropertiesCUDA::test_unary_ufunc_numerical_expm1_backend_inductor_default_cuda_float32
      - inductor/test_torchinductor_opinfo_properties.py::TestOpInfoPropertiesCUDA::test_unary_ufunc_numerical_log10_backend_inductor_default_cuda_float32
      - inductor/test_torchinductor_opinfo_properties.py::TestOpInfoPropertiesCUDA::test_unary_ufunc_numerical_log_backend_inductor_default_cuda_bfloat16
      - inductor/test_torchinductor_opinfo_properties.py::TestOpInfoPropertiesCUDA::test_unary_ufunc_numerical_log_backend_inductor_default_cuda_float16
      - inductor/test_torchinductor_opinfo_properties.py::TestOpInfoPropertiesCUDA::test_unary_ufunc_numerical_sqrt_backend_inductor_default_cuda_bfloat16

  - reason: Compiled log1p fails the check that repeated runs agree
    expect: fail
    tests:
      - inductor/test_torchinductor_opinfo_properties.py::TestOpInfoPropertiesCUDA::test_determinism_log1p_backend_inductor_default_cuda_float32

  - reason: The output of pdist lacks an expected NaN (class not established)
    expect: skip
    tests:
      - test_nn.py::test_pdist_inf_nan_propagation

  # --- Missing on ROCm, or in the test environment ---

  - reason: The inline_asm_elementwise operator has no ROCm support
    expect: fail
    tests:
      - dynamo/test_higher_order_ops.py::TestHigherOrderOpsOpInfoCUDA::test_hops_compile_backend_aot_eager_inline_asm_elementwise_simple_cuda_float32
      - export/test_hop.py::TestHOPCUDA::test_aot_export_inline_asm_elementwise_simple_cuda_float32
      - inductor/test_compiled_autograd.py::TestCompiledAutogradOpInfoCUDA::test_hops_in_bwd_inline_asm_elementwise_simple_cuda_float32

  - reason: Autotuning finds no kernel image for the GPU, or is left with no valid choice
    expect: fail
    tests:
      - inductor/test_max_autotune.py::TestMaxAutotuneAsyncPipelined::test_bmm_out_dtype
      - inductor/test_max_autotune.py::TestMaxAutotunePrecompile::test_filled_cache_precompile
      - inductor/test_max_autotune.py::TestTemplateConfigPruning::test_shared_memory_pruning_mm_float32_mat1_transposed_False_mat2_transposed_True_use_tma_False
      - inductor/test_max_autotune.py::TestTemplateConfigPruning::test_shared_memory_pruning_mm_float32_mat1_transposed_True_mat2_transposed_False_use_tma_False
      - inductor/test_max_autotune.py::TestTemplateConfigPruning::test_shared_memory_pruning_mm_float32_mat1_transposed_True_mat2_transposed_True_use_tma_False

  - reason: The test's allocator extension does not build
    expect: fail
    error: "Error building extension 'dummy_allocator_v1'"
    tests:
      - test_cuda.py::TestMemPool::test_mempool_limited_memory_with_allocator

  - reason: The standalone C++ extension does not build
    expect: fail
    tests:
      - test_utils.py::TestStandaloneCPPJIT::test_load_standalone

  - reason: A child process cannot start and exits with status 127
    expect: fail
    tests:
      - export/test_export_opinfo.py::TestExportOnFakeCudaCUDA::test_fake_export___getitem___cuda_float32
      - inductor/test_aot_inductor_package.py::TestAOTInductorPackageCpp_cpu::test_compile_with_exporter

  - reason: The child process that exports on a fake GPU ends in CalledProcessError
    expect: fail
    tests:
      - export/test_export_opinfo.py::TestExportOnFakeCudaCUDA::test_fake_export_nn_functional_batch_norm_cuda_float32
      - export/test_export_opinfo.py::TestExportOnFakeCudaCUDA::test_fake_export_nn_functional_batch_norm_without_cudnn_cuda_float32
      - export/test_export_opinfo.py::TestExportOnFakeCudaCUDA::test_fake_export_nn_functional_conv2d_cuda_float32
      - export/test_export_opinfo.py::TestExportOnFakeCudaCUDA::test_fake_export_nn_functional_instance_norm_cuda_float32
      - export/test_export_opinfo.py::TestExportOnFakeCudaCUDA::test_fake_export_nn_functional_multi_margin_loss_cuda_float32
      - export/test_export_opinfo.py::TestExportOnFakeCudaCUDA::test_fake_export_nn_functional_scaled_dot_product_attention_cuda_float32
      - export/test_export_opinfo.py::TestExportOnFakeCudaCUDA::test_fake_export_nonzero_cuda_float32

  - reason: Imports torchvision, which the test environment lacks
    expect: fail
    tests:
      - test_cuda.py::TestBlockStateAbsorption::test_resnet

  - reason: Asserts a setting of PyTorch's own CI environment
    expect: fail
    tests:
      - test_serialization.py::TestOldSerialization::test_debug_set_in_ci

  - reason: Checks PyTorch's own CI by failing on purpose wherever CI is set
    expect: skip
    tests:
      - test_ci_sanity_check_fail.py::TestCISanityCheck::test_env_vars_exist

  # --- Compiler failures ---

  - reason: Higher-order operators under compiled autograd trip over a _GeneratorContextManager
    expect: fail
    tests:
      - inductor/test_compiled_autograd.py::FuncTorchHigherOrderOpTestsWithCompiledAutograd::test_functional_call
      - inductor/test_compiled_autograd.py::FuncTorchHigherOrderOpTestsWithCompiledAutograd::test_grad_capture_tensor
      - inductor/test_compiled_autograd.py::FuncTorchHigherOrderOpTestsWithCompiledAutograd::test_grad_has_aux
      - inductor/test_compiled_autograd.py::HigherOrderOpTestsWithCompiledAutograd::test_concat_unbacked_shape_tensor
      - inductor/test_compiled_autograd.py::HigherOrderOpTestsWithCompiledAutograd::test_cond_branches_no_arguments_no_closure
      - inductor/test_compiled_autograd.py::HigherOrderOpTestsWithCompiledAutograd::test_hints_wrapper
      - inductor/test_compiled_autograd.py::HigherOrderOpTestsWithCompiledAutograd::test_tensor_and_unbacked_symbol_closure
      - inductor/test_compiled_autograd.py::HigherOrderOpTestsWithCompiledAutograd::test_tensor_to_list_closure
      - inductor/test_compiled_autograd.py::HigherOrderOpTestsWithCompiledAutograd::test_tensor_with_unbacked_shape_closure

  - reason: Combo kernel tests look up a grid key that is absent
    expect: fail
    error: "'grid'"
    tests:
      - inductor/test_combo_kernels.py::ComboKernelTests::test_combo_kernel_dynamic_shapes_grid_changes
      - inductor/test_combo_kernels.py::ComboKernelTests::test_combo_kernel_per_config_subkernel_block_size
      - inductor/test_combo_kernels.py::ComboKernelTests::test_combo_kernel_yz_overflow

  - reason: The generated code lacks the fused kernel, helper or extern call that the test seeks
    expect: fail
    tests:
      - inductor/test_benchmark_fusion.py::BenchmarkMultiTemplateFusionGpuTest::test_equivalent_extern_code
      - inductor/test_max_autotune.py::TestEpilogueFusionStaticAnalysis::test_template_epilogue_fusion_static_analysis_test_case_timing_reject_use_async_compile_False
      - inductor/test_max_autotune.py::TestEpilogueFusionStaticAnalysis::test_template_epilogue_fusion_static_analysis_test_case_timing_reject_use_async_compile_True
      - inductor/test_max_autotune.py::TestMaxAutotuneAsyncPipelined::test_cat_max_autotune_extern
      - inductor/test_max_autotune.py::TestPrologueFusion::test_lazy_template_fusion_multiple_candidates_use_async_compile_False
      - inductor/test_select_algorithm.py::TestTemplateRender::test_external_template_prologue_epilogue_fusion

  - reason: The mm_plus_mm pattern matches a different number of times than expected
    expect: fail
    tests:
      - inductor/test_pattern_matcher.py::TestPatternMatcher::test_mm_plus_mm

  - reason: An assertion about autotuning in another process does not hold
    expect: fail
    tests:
      - inductor/test_max_autotune.py::TestMaxAutotuneAsyncPipelined::test_async_autotuner_cache_same_inputs
      - inductor/test_max_autotune.py::TestMaxAutotuneSubproc::test_benchmark_choice_in_subproc

  - reason: Autotuning flex attention with dynamic shapes raises LoweringException
    expect: fail
    tests:
      - inductor/test_flex_attention.py::TestLearnableBiasesCUDA::test_flex_attention_with_dynamic_max_autotune_graph_partition_cuda

  - reason: Flex attention does not write the log file that the test reads
    expect: fail
    tests:
      - inductor/test_flex_attention.py::TestLearnableBiasesCUDA::test_flex_attention_logging_cuda

  - reason: The remote FX graph cache reports other statistics than expected
    expect: fail
    tests:
      - inductor/test_codecache.py::TestFxGraphCache::test_remote_cache_load_function_device_cuda_float32_dynamic_False_bundle_triton_False_use_static_triton_launcher_False

  - reason: Dynamo's log text differs from the expected text
    expect: fail
    tests:
      - dynamo/test_logging.py::LoggingTests::test_logs_out

  # --- Runtime failures ---

  - reason: A count is wrong when several threads use memory pools
    expect: fail
    error: "Scalars are not equal"
    tests:
      - test_cuda.py::TestMemPool::test_mempool_ctx_multithread

  - reason: HIP refuses an operation while the stream is capturing (class not established)
    expect: skip
    tests:
      - test_cuda.py::test_cuda_graph_tensor_item_not_allowed

  - reason: A child process that should fail succeeds (class not established)
    expect: skip
    tests:
      - test_cuda.py::test_allocator_memory_fraction_setting

  - reason: HIP rejects a device pointer shared between a DataLoader's processes
    expect: fail
    tests:
      - test_dataloader.py::TestDataLoader::test_multiprocessing_contexts

  - reason: An assertion about sharing tensors through the file system does not hold
    expect: fail
    tests:
      - test_multiprocessing.py::TestMultiprocessing::test_fs

  - reason: Kernel events in the Kineto trace have no grid field
    expect: fail
    tests:
      - profiler/test_profiler.py::TestProfiler::test_kineto_kernel_metadata_in_trace

  - reason: An assertion about the profiler's activity filter, given as a dict, does not hold
    expect: fail
    tests:
      - profiler/test_profiler.py::TestProfiler::test_activity_filter_dict_syntax

  - reason: The private stateless module does not give the expected deprecation warning
    expect: fail
    tests:
      - test_stateless.py::TestStatelessDeprecation::test_private_stateless_warns

  - reason: FSDP's memory use differs from the expected figures
    expect: fail
    tests:
      - distributed/fsdp/test_fsdp_memory.py::TestFSDPMemory::test_fsdp_memory_ckpt_ckpt

  - reason: FSDP2 issues a different number of collectives than expected
    expect: fail
    tests:
      - distributed/_composable/fsdp/test_fully_shard_comm.py::TestFullyShardCommunication::test_fully_shard_communication_count

  - reason: View operations on local tensors index past the end of a list
    expect: fail
    error: "list index out of range"
    tests:
      - distributed/tensor/test_view_ops.py::TestViewOpsWithLocalTensor::test_view_ops

  # --- Crashes, hangs and timeouts ---

  # Setting OPENBLAS_NUM_THREADS=64 does not prevent it.
  - reason: Wishart.log_prob segfaults as OpenBLAS passes its built-in limit of 128 threads
    expect: skip
    tests:
      - distributions/test_distributions.py::TestKL::test_entropy_monte_carlo

  - reason: A DataLoader worker dies with nested or sparse tensors, under spawn and forkserver
    expect: skip
    tests:
      - test_dataloader.py::TestDataLoaderDeviceTypeCUDA::test_nested_tensor_multiprocessing_context_forkserver_cuda
      - test_dataloader.py::TestDataLoaderDeviceTypeCUDA::test_nested_tensor_multiprocessing_context_spawn_cuda
      - test_dataloader.py::TestDataLoaderDeviceTypeCUDA::test_sparse_tensor_multiprocessing_context_forkserver_cuda
      - test_dataloader.py::TestDataLoaderDeviceTypeCUDA::test_sparse_tensor_multiprocessing_context_spawn_cuda

  - reason: The monitored barrier hangs
    expect: skip
    tests:
      - distributed/test_distributed_spawn.py::TestDistBackendWithSpawn::test_monitored_barrier_allreduce_hang
      - distributed/test_distributed_spawn.py::TestDistBackendWithSpawn::test_monitored_barrier_allreduce_hang_wait_all_ranks

  - reason: A rank runs past its 300 s limit (FSDP2 tests, on a runner with 8 GPUs)
    expect: skip
    tests:
      - distributed/_composable/fsdp/test_fully_shard_clip_grad_norm_.py::TestClipGradNormWorldSize2::test_clip_grad_norm_1d
      - distributed/_composable/fsdp/test_fully_shard_clip_grad_norm_.py::TestClipGradNormWorldSize4::test_clip_grad_norm_2d
      - distributed/_composable/fsdp/test_fully_shard_compile.py::TestFullyShardCompileCompute::test_compiled_autograd_fsdp2_backward
      - distributed/_composable/fsdp/test_fully_shard_extensions.py::TestFullyShardAllGatherExtensionsMultiProcess::test_all_gather_extensions_train_parity
      - distributed/_composable/fsdp/test_fully_shard_grad_scaler.py::TestFullyShardGradientScaler::test_gradient_scaler
      - distributed/_composable/fsdp/test_fully_shard_ignore_params.py::TestFullyShardIgnoreParams::test_ddp_A_fsdp_B_ddp_C
      - distributed/_composable/fsdp/test_fully_shard_mixed_precision.py::TestFullyShardMixedPrecisionTraining::test_compute_dtype
      - distributed/_composable/fsdp/test_fully_shard_state_dict.py::TestFullyShardStateDictMultiProcess::test_cached_state_dict
      - distributed/_composable/fsdp/test_fully_shard_training.py::TestFullyShard1DTrainingCore::test_explicit_prefetching

  - reason: A rank runs past its 300 s limit
    expect: skip
    tests:
      - distributed/_composable/fsdp/test_fully_shard_autograd.py::TestFullyShardAutograd::test_nontensor_activations
      - distributed/_composable/fsdp/test_fully_shard_autograd.py::TestFullyShardAutograd::test_unused_forward_module
      - distributed/_composable/fsdp/test_fully_shard_comm.py::TestFullyShardCommunication::test_manual_reshard_with_reshard_after_forward_false
      - distributed/_composable/fsdp/test_fully_shard_dtensor.py::TestFullyShardDTensor::test_dtensor_train_parity
      - distributed/_composable/fsdp/test_fully_shard_frozen.py::TestFullyShardFrozen::test_multi_forward_mixed_requires_grad
      - distributed/_composable/fsdp/test_fully_shard_memory.py::TestFullyShardMemory::test_fully_shard_training_memory
      - distributed/_composable/fsdp/test_fully_shard_overlap.py::TestFullyShardOverlap::test_fully_shard_training_overlap
      - distributed/_composable/fsdp/test_fully_shard_training.py::TestFullyShardSharedParams::test_train_parity_with_shared_params
      - distributed/_composable/test_replicate_training.py::TestReplicate1DTrainingCore::test_multi_forward_module

  - reason: Runs past pytest-timeout's limit of 900 s
    expect: skip
    tests:
      - distributed/_composable/test_composability/test_2d_composability.py::TestFullyShard2DTraining::test_tp_with_fsdp_offloading
      - distributed/_composable/test_composability/test_pp_composability.py::ComposabilityTest::test_3d_with_tp_dp_pp_ScheduleClass0_bfloat16
      - distributed/_composable/test_replicate.py::ReplicateFullyShardInit::test_replicate_device_id
      - distributed/_composable/test_replicate.py::ReplicateFullyShardInit::test_replicate_fully_shard_init
      - distributed/_composable/test_replicate.py::ReplicateFullyShardInit::test_replicate_ignore_module
      - distributed/_composable/test_replicate.py::ReplicateFullyShardInit::test_replicate_move_args_kwargs_to_device
      - distributed/_composable/test_replicate.py::ReplicateFullyShardInit::test_replicate_single_module
      - distributed/_composable/test_replicate_mixed_precision.py::TestReplicateMixedPrecisionTraining::test_grad_acc_with_reduce_dtype
      - distributed/_composable/test_replicate_with_fsdp.py::ReplicateTest::test_train_parity_2d_mlp

  # --- Cause not recorded ---

  - reason: A rank exits with code 10; the error behind it is unknown
    expect: skip
    tests:
      - distributed/_composable/fsdp/test_fully_shard_training.py::TestFullyShardHSDP3DTraining::test_3d_mlp_with_nd_mesh
      - distributed/fsdp/test_fsdp_core.py::TestParityWithDDPCUDA::test_mixture_of_experts_offload_true_shard_grad_op_cuda
      - distributed/tensor/test_math_ops.py::DistMathOpsTest::test_linalg_ops
      - distributed/test_c10d_nccl.py::ProcessGroupNCCLGroupTest::test_get_memory_stats
      - distributed/test_c10d_nccl.py::ProcessGroupNCCLGroupTest::test_resume
      - distributed/test_c10d_nccl.py::ProcessGroupNCCLGroupTest::test_suspend

  - reason: Pipeline parallelism with replicate raises a RuntimeError of unknown cause
    expect: skip
    tests:
      - distributed/_composable/test_composability/test_pp_composability.py::ComposabilityTest::test_replicate_pp_grads_ScheduleClass1
      - distributed/_composable/test_composability/test_pp_composability.py::ComposabilityTest::test_replicate_pp_grads_ScheduleClass2
      - distributed/_composable/test_composability/test_pp_composability.py::ComposabilityTest::test_replicate_pp_grads_ScheduleClass3
      - distributed/_composable/test_composability/test_pp_composability.py::ComposabilityTest::test_replicate_pp_grads_ScheduleClass4

  - reason: Pipeline parallelism with replicate on 8 GPUs; cause unknown
    expect: skip
    tests:
      - distributed/_composable/test_composability/test_pp_composability.py::ComposabilityTest::test_replicate_pp_ScheduleClass3_bfloat16
      - distributed/_composable/test_composability/test_pp_composability.py::ComposabilityTest::test_replicate_pp_ScheduleClass3_float32
      - distributed/_composable/test_composability/test_pp_composability.py::ComposabilityTest::test_replicate_pp_ScheduleClass4_bfloat16

  - reason: Distributed tests that are switched off for an unknown cause
    expect: skip
    tests:
      - distributed/_composable/fsdp/test_fully_shard_training.py::TestFullyShard1DTrainingCore::test_train_parity_single_group_shard_largest_dim
      - distributed/_composable/test_replicate.py::ReplicateFullyShardInit::test_replicate_multi_module
      - distributed/test_distributed_spawn.py::TestDistBackendWithSpawn::test_post_localSGD_optimizer_step_reload
      - distributed/test_dynamo_distributed.py::TestMultiProc::test_compiler_collectives_automatic_dynamic_tensor

  - reason: Fails on every GPU family; cause unknown
    expect: skip
    tests:
      - dynamo/test_callback.py::CallbackTests::test_triggers

  - reason: Higher-order grad under compiled autograd; cause unknown
    expect: skip
    tests:
      - inductor/test_compiled_autograd.py::FuncTorchHigherOrderOpTestsWithCompiledAutograd::test_grad_closure_scalar
      - inductor/test_compiled_autograd.py::FuncTorchHigherOrderOpTestsWithCompiledAutograd::test_grad_freevar_python_scalar

  - reason: Numerical checks of fmod and remainder under Inductor; cause unknown
    expect: skip
    tests:
      - inductor/test_torchinductor_opinfo_properties.py::TestOpInfoPropertiesCUDA::test_binary_ufunc_numerical_fmod_backend_inductor_default_cuda_bfloat16
      - inductor/test_torchinductor_opinfo_properties.py::TestOpInfoPropertiesCUDA::test_eager_equivalence_remainder_backend_inductor_default_cuda_float32

  - reason: Inductor tests that are switched off for an unknown cause
    expect: skip
    tests:
      - inductor/test_combo_kernels.py::ComboKernelTestsPerSubkernelBlocks::test_activation_functions
      - inductor/test_cpu_repro.py::CPUReproTests::test_require_stride_order_non_owning
      - inductor/test_cuda_repro.py::CudaReproTests::test_index_add_fallback
      - inductor/test_flex_attention.py::TestBlockMaskCUDA::test_compiling_create_block_mask_no_recompile_cuda
      - inductor/test_flex_attention.py::TestFlexAttentionCUDA::test_return_aux_deprecation_warnings_cuda_float16
      - inductor/test_inplace_padding.py::InplacePaddingTest::test_linear_and_cel_max_autotune
      - inductor/test_lookup_table.py::TestLookupTableE2E::test_bias_addmm_lookup_table_entry
      - inductor/test_max_autotune.py::TestMaxAutotune::test_autotune_gemm_choice_validation_op_addmm_max_autotune_True
      - inductor/test_max_autotune.py::TestMaxAutotuneAsyncPipelined::test_compilation_after_inactivity
      - inductor/test_max_autotune.py::TestPrologueFusion::test_lazy_template_fusion_multiple_candidates_use_async_compile_True
      - inductor/test_provenance_tracing.py::TestProvenanceTracingStackTraces::test_deferred_triton_kernels
      - inductor/test_select_algorithm.py::TestSelectAlgorithm::test_addmm_fp16

  - reason: Other tests that are switched off for an unknown cause
    expect: skip
    tests:
      - export/test_export_opinfo.py::TestExportOnFakeCudaCUDA::test_preserve_original_behavior_cuda
      - profiler/test_profiler.py::TestProfiler::test_activity_filter_backward_compat
      - test_dataloader.py::TestDataLoader::test_large_sampler_indices
      - test_linalg.py::TestLinalgCUDA::test_addmm_relu_tunableop_rocm_cuda_float32
      - test_multiprocessing_spawn.py::SpawnTest::test_exception_all
      - test_serialization.py::TestSerialization::test_load_njt_weights_only_should_import_False
