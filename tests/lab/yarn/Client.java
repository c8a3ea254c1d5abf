import java.io.PrintStream;
import java.security.PrivilegedExceptionAction;
import java.util.Arrays;
import java.util.Collections;
import java.util.Scanner;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.records.*;
import org.apache.hadoop.yarn.api.resource.*;
import org.apache.hadoop.yarn.client.api.*;
import org.apache.hadoop.yarn.client.api.AMRMClient.ContainerRequest;
import org.apache.hadoop.yarn.client.cli.RMAdminCLI;
import org.apache.hadoop.yarn.conf.YarnConfiguration;

/**
 * The lab's one client JVM. It reads a tab-separated command a line, and answers each with a line:
 *
 * <pre>
 * submit USER QUEUE LABEL COUNT VCORES MB GPUS HOST COMMAND   an unmanaged application that holds containers
 * enqueue USER QUEUE MB LABEL NAME COMMAND                    one that asks for an ApplicationMaster of that size
 * kill APPLICATION
 * rmadmin ARGUMENT...
 * </pre>
 *
 * With a HOST, the containers may run only there. The HOST "apart" asks for them on different nodes instead.
 * With any argument, it is an ApplicationMaster that asks for nothing.
 */
public class Client {
  static final YarnConfiguration CONF = new YarnConfiguration();
  static final Priority FIRST = Priority.newInstance(1);

  public static void main(String[] args) throws Exception {
    if (args.length > 0) {
      new Master("", 0, null, "", "").run();
      System.exit(0);
    }
    PrintStream answers = System.out;
    System.setOut(System.err);
    YarnClient yarn = client();
    for (Scanner commands = new Scanner(System.in); commands.hasNextLine(); ) {
      String[] words = commands.nextLine().split("\t");
      try {
        answers.println("ok " + run(yarn, words));
      } catch (Exception error) {
        answers.println((error + " " + error.getCause()).replace('\n', ' '));
      }
    }
    System.exit(0);
  }

  static Object run(YarnClient yarn, String[] words) throws Exception {
    if (words[0].equals("submit") || words[0].equals("enqueue")) {
      return UserGroupInformation.createRemoteUser(words[1])
          .doAs((PrivilegedExceptionAction<Object>) () -> words[0].equals("submit") ? submit(words) : enqueue(words));
    }
    if (words[0].equals("kill")) {
      yarn.killApplication(ApplicationId.fromString(words[1]));
    } else if (new RMAdminCLI(CONF).run(Arrays.copyOfRange(words, 1, words.length)) != 0) {
      throw new IllegalStateException("rmadmin failed; see client.log");
    }
    return "";
  }

  static YarnClient client() {
    YarnClient yarn = YarnClient.createYarnClient();
    yarn.init(CONF);
    yarn.start();
    return yarn;
  }

  static ApplicationId enqueue(String[] words) throws Exception {
    try (YarnClient yarn = client()) {
      ApplicationSubmissionContext context = yarn.createApplication().getApplicationSubmissionContext();
      context.setQueue(words[2]);
      context.setResource(Resource.newInstance(Long.parseLong(words[3]), 1));
      context.setAMContainerSpec(launching(words[6]));
      context.setNodeLabelExpression(words[4].isEmpty() ? null : words[4]);
      context.setApplicationName(words[5]);
      return yarn.submitApplication(context);
    }
  }

  static ApplicationId submit(String[] words) throws Exception {
    try (YarnClient yarn = client()) {
      ApplicationSubmissionContext context = yarn.createApplication().getApplicationSubmissionContext();
      context.setQueue(words[2]);
      context.setUnmanagedAM(true);
      context.setAMContainerSpec(launching(""));
      ApplicationId id = yarn.submitApplication(context);
      while (yarn.getApplicationAttempts(id).stream()
          .noneMatch(it -> it.getYarnApplicationAttemptState() == YarnApplicationAttemptState.LAUNCHED)) {
        ApplicationReport report = yarn.getApplicationReport(id);
        if (report.getYarnApplicationState() == YarnApplicationState.FAILED) {
          throw new IllegalStateException(report.getDiagnostics());
        }
        Thread.sleep(50);
      }
      UserGroupInformation master = UserGroupInformation.createRemoteUser(id.toString());
      master.addToken(yarn.getAMRMToken(id));
      return master.doAs((PrivilegedExceptionAction<ApplicationId>) () -> {
        Resource size = Resource.newInstance(Long.parseLong(words[6]), Integer.parseInt(words[5]));
        if (!words[7].equals("0")) {
          size.setResourceValue(ResourceInformation.GPU_URI, Long.parseLong(words[7]));
        }
        new Master(words[3], Integer.parseInt(words[4]), size, words[8], words[9]).start();
        return id;
      });
    }
  }

  static ContainerLaunchContext launching(String command) {
    return ContainerLaunchContext.newInstance(null, null, Collections.singletonList(command), null, null, null);
  }

  static SchedulingRequest apart(int count, Resource size) {
    PlacementConstraint apart = PlacementConstraints
        .targetNotIn(PlacementConstraints.NODE, PlacementConstraints.PlacementTargets.allocationTag("apart")).build();
    return SchedulingRequest.newBuilder().priority(FIRST).allocationTags(Collections.singleton("apart"))
        .resourceSizing(ResourceSizing.newInstance(count, size)).placementConstraintExpression(apart).build();
  }

  /** Asks for its containers once, and starts each as it is granted, until the application is killed. */
  static class Master extends Thread {
    final AMRMClient<ContainerRequest> manager = AMRMClient.createAMRMClient();
    final NMClient nodes = NMClient.createNMClient();
    final ContainerRequest[] requests;
    final String command;
    int granted;

    Master(String label, int count, Resource size, String host, String command) throws Exception {
      this.command = command;
      manager.setNMTokenCache(new NMTokenCache());
      nodes.setNMTokenCache(manager.getNMTokenCache());
      manager.init(CONF);
      nodes.init(CONF);
      manager.start();
      nodes.start();
      manager.registerApplicationMaster("localhost", 0, "");
      requests = new ContainerRequest[host.equals("apart") ? 0 : count];
      if (host.equals("apart")) {
        manager.addSchedulingRequests(Collections.singleton(apart(count, size)));
      }
      String[] hosts = host.isEmpty() ? null : new String[] {host};
      for (int i = 0; i < requests.length; i++) {
        requests[i] = new ContainerRequest(size, hosts, null, FIRST, hosts == null, label.isEmpty() ? null : label);
        manager.addContainerRequest(requests[i]);
      }
      heartbeat();
    }

    void heartbeat() throws Exception {
      for (Container container : manager.allocate(0).getAllocatedContainers()) {
        nodes.startContainer(container, launching(command));
        // Withdrawing requests one by one races with the scheduler, which then grants too many.
        if (++granted == requests.length) {
          Arrays.stream(requests).forEach(manager::removeContainerRequest);
        }
      }
    }

    @Override
    public void run() {
      try {
        while (true) {
          Thread.sleep(300);
          heartbeat();
        }
      } catch (Exception ended) {
        ended.printStackTrace();
      }
    }
  }
}
