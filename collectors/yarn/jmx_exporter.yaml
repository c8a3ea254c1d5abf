lowercaseOutputName: false
includeObjectNames:
- Hadoop:service=ResourceManager,name=QueueMetrics*,*
- Hadoop:service=ResourceManager,name=PartitionQueueMetrics*,*
- Hadoop:service=ResourceManager,name=ClusterMetrics*,*
- Hadoop:service=NodeManager,name=NodeManagerMetrics*,*
- Hadoop:service=ResourceManager,name=RpcDetailedActivity*,*
- Hadoop:service=NodeManager,name=ContainerResource*,*
rules:
- pattern: '^Hadoop<service=ResourceManager, name=QueueMetrics(, q\d+=[^,]+)+><>(AllocatedVCores|ReservedVCores|PendingVCores|AvailableVCores|GuaranteedVCores|MaxCapacityVCores|UsedAMResourceVCores|AMResourceLimitVCores|SteadyFairShareVCores|MaxShareVCores|AmResourceUsageVCores|MaxAMShareVCores|AllocatedMB|ReservedMB|PendingMB|AvailableMB|GuaranteedMB|MaxCapacityMB|UsedAMResourceMB|AMResourceLimitMB|SteadyFairShareMB|MaxShareMB|AmResourceUsageMB|MaxAMShareMB|UsedCapacity|AbsoluteUsedCapacity|GuaranteedAbsoluteCapacity|MaxAbsoluteCapacity|GuaranteedCapacity|AllocatedContainers|PendingContainers|AllocatedResource[\W_]+yarn[\W_]+io[\W_]+gpu|AvailableResource[\W_]+yarn[\W_]+io[\W_]+gpu|AppsRunning|AppsPending|UnmanagedAppsPending|AggregateContainersPreempted|AggregateVcoreSecondsPreempted|AggregateMemoryMBSecondsPreempted|ActiveUsers|AllocatedResource[\W_]+.+):'
- pattern: '^Hadoop<service=ResourceManager, name=PartitionQueueMetrics, partition=[^,]*(, q\d+=[^,]+)+><>(AllocatedVCores|ReservedVCores|PendingVCores|AvailableVCores|AllocatedMB|ReservedMB|PendingMB|AvailableMB|AllocatedContainers|PendingContainers|AllocatedResource[\W_]+yarn[\W_]+io[\W_]+gpu):'
- pattern: '^Hadoop<service=ResourceManager, name=QueueMetrics(, q\d+=[^,]+)+, user=[^,]+><>(AllocatedVCores|AllocatedMB):'
- pattern: '^Hadoop<service=ResourceManager, name=PartitionQueueMetrics, partition=[^,]*(, q\d+=[^,]+)+, user=[^,]+><>(AllocatedVCores|AllocatedMB):'
- pattern: '^Hadoop<service=ResourceManager, name=ClusterMetrics><>(CapabilityVirtualCores|CapabilityMB|NumActiveNMs|NumDecommissioningNMs|NumUnhealthyNMs|NumLostNMs|NumDecommissionedNMs|NumShutdownNMs):'
- pattern: '^Hadoop<service=NodeManager, name=NodeManagerMetrics><>(AllocatedVCores|AvailableVCores|AllocatedOpportunisticVCores|AllocatedGB|AvailableGB|AllocatedOpportunisticGB|ContainerCpuUtilization):'
- pattern: '^Hadoop<service=ResourceManager, name=RpcDetailedActivityForPort\d+><>(RefreshQueuesNumOps):'
- pattern: '^Hadoop<service=NodeManager, name=ContainerResource_\w+><>(vCoreLimit|MilliVcoreUsageAvgMilliVcores|MilliVcoreUsageMinMilliVcores|MilliVcoreUsageMaxMilliVcores|MilliVcoreUsageINumUsage|pMemLimitMBs|PMemUsageMBsAvgMBs|PMemUsageMBsMinMBs|PMemUsageMBsMaxMBs|PMemUsageMBsINumUsage|FinishTime|PCpuUsagePercentAvgPercents):'
