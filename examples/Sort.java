public class Sort {
    static void selectionSort(int[] arr) {
    }
}
