/** Sleeps in a JNI library that has no unwind tables, which it has entered twice. */
public class Foreign {
    static native void callBack();

    static native void sleep();

    static void calledBack() {
        System.out.println("ready");
        sleep();
    }

    public static void main(String[] args) {
        System.load(args[0]);
        callBack();
    }
}
