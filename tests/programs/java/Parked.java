import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

/** Parks threads in every kind of frame, after running the same code ROUNDS times. */
public class Parked {
    interface Task {
        void run(boolean stay) throws Throwable;
    }

    static class Shape {
        int sides() {
            return 0;
        }
    }

    /** Loading this deoptimises the frames that took Shape.sides() to have no override. */
    static class Square extends Shape {
        @Override
        int sides() {
            return 4;
        }
    }

    static class Initialiser {
        static {
            park(true);
        }
    }

    static final Object held = new Object();
    static final List<Thread> threads = new ArrayList<>();
    static final CountDownLatch warm = new CountDownLatch(7);
    static Shape shape = new Shape();
    static int rounds;

    /** Has no branch that warming up leaves untaken, so that compiled code is kept to the end. */
    static void park(boolean stay) {
        LockSupport.unpark(Target.OF.get()[Boolean.compare(stay, false)]);
        LockSupport.park();
    }

    static class Target {
        static final Thread NOBODY = new Thread("nobody");
        static final ThreadLocal<Thread[]> OF =
            ThreadLocal.withInitial(() -> new Thread[] {Thread.currentThread(), NOBODY});
    }

    static void inner(boolean stay) {
        park(stay);
    }

    static void outer(boolean stay) {
        for (int i = 0;
             i < 1;
             i++) {
            // The loop's step follows its body in the bytecode, so lines go backwards here.
            inner(stay);
        }
    }

    static int assuming(boolean stay) {
        int before = shape.sides();
        park(stay);
        return before + shape.sides();
    }

    static long many(int a, long b, int c, long d, int e, long f, int g, long h, boolean stay) {
        park(stay);
        return a + b + c + d + e + f + g + h;
    }

    static int recurse(int depth) {
        if (depth == 0) {
            park(true);
            return 0;
        }
        return recurse(depth - 1) + 1;
    }

    static synchronized void locked() {
        rounds++;
    }

    static void start(String name, boolean warmed, Task task) {
        Thread thread = new Thread(() -> {
            try {
                for (int i = 0; warmed && i < rounds; i++) {
                    task.run(false);
                    if (i % 10000 == 0)
                        Thread.sleep(50);
                }
                if (warmed)
                    warm.countDown();
                while (true)
                    task.run(true);
            } catch (Throwable error) {
                throw new AssertionError(error);
            }
        });
        thread.start();
        thread.setName(name);
        threads.add(thread);
    }

    static void startAll() throws Exception {
        MethodHandle handle = MethodHandles.lookup().findStatic(
            Parked.class, "outer", MethodType.methodType(void.class, boolean.class));
        java.lang.reflect.Method method = Parked.class.getDeclaredMethod("outer", boolean.class);
        ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());

        start("case inlined, with a name of more than fifteen bytes", true, Parked::outer);
        start("case deoptimised", true, Parked::assuming);
        start("case arguments", true, stay -> many(1, 2, 3, 4, 5, 6, 7, 8, stay));
        start("case handle", true, stay -> { handle.invokeExact(stay); });
        start("case reflection", true, stay -> method.invoke(null, stay));
        start("case sleep caf\u00e9", true, stay -> Thread.sleep(Boolean.compare(stay, false) << 30));
        start("case monitor \u7dda\u7a0b", true, stay -> {
            synchronized (new Object[] {new Object(), held}[Boolean.compare(stay, false)]) {
                shape.hashCode();
            }
        });
        start("case synchronized", false, stay -> locked());
        start("case deep", false, stay -> recurse(900));
        start("case initialiser", false, stay -> new Initialiser());
        start("case native", false, stay -> socket.accept());
        start("case wait", false, stay -> {
            synchronized (method) {
                method.wait();
            }
        });
    }

    static boolean isSettled(Thread thread) {
        StackTraceElement[] stack = thread.getStackTrace();
        return thread.getState() != Thread.State.RUNNABLE
            || stack.length > 0 && stack[0].isNativeMethod()
                && stack[0].getMethodName().toLowerCase().contains("accept");
    }

    public static synchronized void main(String[] args) throws Exception {
        rounds = Integer.parseInt(args[0]);
        park(false);
        synchronized (held) {
            startAll();
            warm.await();
            for (Thread thread : threads)
                while (!isSettled(thread))
                    Thread.sleep(10);
            Class.forName("Parked$Square");
            System.gc();
            System.out.println("ready");
            System.in.read();
        }
    }
}
