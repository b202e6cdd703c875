import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.*;
import java.util.concurrent.locks.*;

/**
 * Virtual threads that wait unmounted, in each kind of container, and platform threads behind the
 * locks that they hold. The argument is how many more sleep.
 */
public class Unmounted {
    static final long DAY = TimeUnit.DAYS.toMillis(1);
    static final List<Thread> started = new CopyOnWriteArrayList<>();

    static Thread start(Thread.Builder builder, Callable<?> body) throws Exception {
        Thread thread = builder.start(new FutureTask<>(body));
        while (thread.getState() == Thread.State.RUNNABLE)
            Thread.sleep(1);
        return thread;
    }

    static Thread virtual(String name, Callable<?> body) throws Exception {
        return start(Thread.ofVirtual().name(name), body);
    }

    static void platform(String name, Callable<?> body) throws Exception {
        start(Thread.ofPlatform().name(name), body);
    }

    static Object descend(int depth, long millis) throws Exception {
        if (depth > 0)
            return descend(depth - 1, millis);
        if (millis > 0)
            Thread.sleep(millis);
        return null;
    }

    static Object lock(Lock lock, long millis) throws Exception {
        lock.lock();
        return descend(0, millis);
    }

    static Object enter(Object monitor, long millis) throws Exception {
        synchronized (monitor) {
            return descend(0, millis);
        }
    }

    static Object await(Object monitor, long millis) throws Exception {
        synchronized (monitor) {
            monitor.wait(millis);
            return null;
        }
    }

    static void monitors() throws Exception {
        Object plain = new Object(), inflated = new Object();

        await(inflated, 1);
        virtual("has the plain monitor", () -> enter(plain, DAY));
        virtual("has the inflated monitor", () -> enter(inflated, DAY));
        platform("behind the plain monitor", () -> enter(plain, 0));
        platform("behind the inflated monitor", () -> enter(inflated, 0));
        for (int i = 0; i < 3; i++)
            virtual("blocked", () -> enter(plain, 0));
        virtual("in wait", () -> await(new Object(), 0));
    }

    /** StructuredTaskScope is a preview whose methods change, so its insides are used directly. */
    static Object scope() throws Exception {
        var flock = jdk.internal.misc.ThreadFlock.open("scope");
        Thread child = Thread.ofVirtual().unstarted(new FutureTask<>(() -> descend(2, DAY)));
        started.add(flock.start(child));
        return descend(1, DAY);
    }

    public static void main(String[] args) throws Exception {
        Lock held = new ReentrantLock(), abandoned = new ReentrantLock();
        ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        ExecutorService executor = Executors.newVirtualThreadPerTaskExecutor();
        int sleepers = Integer.parseInt(args[0]);
        List<Thread> sleeping = new ArrayList<>();
        BlockingQueue<Thread> arrived = new LinkedBlockingQueue<>();

        for (int i = 0; i < 20000; i++)
            enter(descend(10, 0) + "", 0);
        Thread holder = virtual("has the lock", () -> lock(held, DAY));
        virtual("deserter", () -> lock(abandoned, 0)).join();
        platform("behind the lock", () -> lock(held, 0));
        platform("behind the deserter", () -> lock(abandoned, 0));
        for (int i = 0; i < 5; i++)
            virtual("queued", () -> lock(held, 0));
        virtual("join", () -> holder.join(java.time.Duration.ofDays(1)));
        virtual("accept", server::accept);
        virtual("future", new CompletableFuture<>()::get);
        virtual("deep", () -> {
            descend(300, 1);
            return descend(300, DAY);
        });
        virtual("scope", Unmounted::scope);
        if (Runtime.version().feature() >= 24)
            monitors();
        for (int i = 0; i < sleepers; i++)
            executor.submit(() -> descend(arrived.add(Thread.currentThread()) ? 3 : 0, DAY));
        while (sleeping.size() < sleepers)
            sleeping.add(arrived.take());
        sleeping.addAll(started);
        for (Thread thread : sleeping)
            while (thread.getState() == Thread.State.RUNNABLE)
                Thread.sleep(1);
        if (args.length > 1)
            System.gc();
        System.out.println("ready");
        System.in.read();
        System.out.println(executor);
    }
}
