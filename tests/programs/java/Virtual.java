import java.lang.reflect.Method;
import java.util.concurrent.CountDownLatch;

/**
 * Two virtual threads that stay mounted, reading from a pipe. One has slept first, so most of its
 * frames are still on the heap. Prints the stack of each, as the thread itself sees it.
 */
public class Virtual {
    static final CountDownLatch printed = new CountDownLatch(2);

    static void stay() throws Exception {
        StackTraceElement[] stack = new Throwable().getStackTrace();
        StringBuilder line = new StringBuilder();
        for (int i = 1; i < stack.length; i++)
            line.append(stack[i]).append(' ');
        System.out.println(line);
        printed.countDown();
        new java.io.FileInputStream(java.io.FileDescriptor.in).read();
    }

    static int descend(int depth, int naps, boolean last) throws Exception {
        if (depth > 0)
            return descend(depth - 1, naps, last) + 1;
        for (int i = 0; i < naps; i++)
            Thread.sleep(1);
        for (int i = Boolean.compare(last, false); i > 0; i--)
            stay();
        return 0;
    }

    static void fresh() throws Exception {
        descend(5, 0, true);
    }

    static void resumed() throws Exception {
        for (int i = 0; i < 2000; i++)
            descend(40, 0, false);
        descend(40, 2, true);
    }

    interface Body {
        void run() throws Exception;
    }

    static void start(Body body) throws Exception {
        Method start = Thread.class.getMethod("startVirtualThread", Runnable.class);
        start.invoke(null, (Runnable) () -> {
            try {
                body.run();
            } catch (Exception error) {
                throw new AssertionError(error);
            }
        });
    }

    public static void main(String[] args) throws Exception {
        start(Virtual::fresh);
        start(Virtual::resumed);
        printed.await();
        Thread.sleep(Long.MAX_VALUE);
    }
}
